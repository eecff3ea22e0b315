// SPDX-License-Identifier: GPL-2.0

// A service on net/http. Its arguments are its port, and the addresses of the cache and the API.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"os"
	"strconv"
	"sync"
	"time"
)

type entry struct {
	next *entry
	key  string
}

var (
	cache, api string
	client     = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	narrow     = &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
	ledger     sync.Mutex
	index      *entry
	indexOnce  sync.Once
)

func call(url, id string, number int) {
	callWith(context.Background(), client, url, id, number)
}

func logWait(began time.Time) {
	fmt.Printf("waited_ns=%d\n", time.Since(began))
}

func callWith(ctx context.Context, with *http.Client, url, id string, number int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		log.Fatal(err)
	}
	request.Header.Set("X-Request-Id", fmt.Sprintf("%s.%d", id, number))
	response, err := with.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		log.Fatal(err)
	}
}

// handle logs each request. The handler gets its id, and the number in its query.
func handle(path string, handler func(id string, n int)) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		id, began := r.Header.Get("X-Request-Id"), time.Now()
		n, _ := strconv.Atoi(r.URL.Query().Get("n"))
		handler(id, n)
		fmt.Printf("id=%s took_ns=%d\n", id, time.Since(began))
		fmt.Fprintln(w, "ok")
	})
}

func fanOut(id string, _ int) {
	var calls sync.WaitGroup
	for i, url := range []string{cache, api, api} {
		calls.Add(1)
		go func(url string, number int) {
			defer calls.Done()
			call(url, id, number)
		}(url, i+1)
	}
	calls.Wait()
}

func hash(id string, ms int) {
	sum := sha256.Sum256([]byte(id))
	for until := time.Now().Add(time.Duration(ms) * time.Millisecond); time.Now().Before(until); {
		for i := 0; i < 100; i++ {
			sum = sha256.Sum256(sum[:])
		}
	}
}

func nap(_ string, ms int) {
	time.Sleep(time.Duration(ms) * time.Millisecond)
}

// render makes garbage, beside an index that every collection has to mark.
func render(_ string, kib int) {
	indexOnce.Do(func() {
		for i := 0; i < 400000; i++ {
			index = &entry{index, strconv.Itoa(i)}
		}
	})
	var pages [][]byte
	for ; kib > 0; kib -= 64 {
		pages = append(pages, make([]byte, 64<<10))
	}
	fmt.Fprint(io.Discard, len(pages))
}

func main() {
	cache, api = "http://"+os.Args[2]+"/none", "http://"+os.Args[3]+"/cached"
	handle("/none", func(string, int) {})
	handle("/one", func(id string, _ int) { call(api, id, 1) })
	handle("/row", func(id string, _ int) {
		for i, url := range []string{cache, api, cache} {
			call(url, id, i+1)
		}
	})
	handle("/fan", fanOut)
	handle("/hash", hash)
	handle("/render", render)
	handle("/nap", nap)
	handle("/locked-nap", func(id string, ms int) {
		began := time.Now()
		ledger.Lock()
		defer ledger.Unlock()
		logWait(began)
		nap(id, ms)
	})
	handle("/narrow", func(id string, _ int) {
		began := time.Now()
		trace := httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { logWait(began) }}
		callWith(httptrace.WithClientTrace(context.Background(), &trace), narrow, api, id, 1)
	})
	handle("/locked", func(id string, _ int) {
		began := time.Now()
		ledger.Lock()
		defer ledger.Unlock()
		logWait(began)
		call(api, id, 1)
	})
	log.Fatal(http.ListenAndServe(":"+os.Args[1], nil))
}
