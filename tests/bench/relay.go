// SPDX-License-Identifier: GPL-2.0

// relay PORT BACK-END: answer each request with what the back end says to it. As with a database
// driver, the handler's own goroutine makes the call, on a connection from a pool.
package main

import (
	"bufio"
	"io"
	"log"
	"net"
	"net/http"
	"os"
)

type connection struct {
	net.Conn
	reader *bufio.Reader
}

var idle = make(chan connection, 256)

func borrow() connection {
	select {
	case c := <-idle:
		return c
	default:
		c, err := net.Dial("tcp", os.Args[2])
		check(err)
		return connection{c, bufio.NewReader(c)}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func relay(w http.ResponseWriter, r *http.Request) {
	c := borrow()
	_, err := io.WriteString(c, "GET "+r.URL.Path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
	check(err)
	reply, err := http.ReadResponse(c.reader, nil)
	check(err)
	body, err := io.ReadAll(reply.Body)
	check(err)
	idle <- c
	_, err = w.Write(body)
	check(err)
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(relay)))
}
