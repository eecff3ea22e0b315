# SPDX-License-Identifier: GPL-2.0
"""shop.py serve PORT MS [BACK_PORT]: answer each byte after a sleep, and a call to a back end.
shop.py ask PORT COUNT: print the mean latency in ms. Later arguments are ignored.
"""
import socket
import sys
import time


def connect(port):
    return socket.create_connection(("127.0.0.1", int(port)))


def call(peer):
    peer.send(b"?")
    peer.recv(1)


def serve(port, sleep_ms, back_port="0", *_):
    listener = socket.create_server(("127.0.0.1", int(port)))
    while True:
        back = connect(back_port) if int(back_port) else None
        with listener.accept()[0] as client:
            while client.recv(1):
                time.sleep(int(sleep_ms) / 1000)
                if back:
                    call(back)
                client.send(b"!")
        if back:
            back.close()


def ask(port, count, *_):
    with connect(port) as server:
        began = time.monotonic()
        for _ in range(int(count)):
            call(server)
        print(round((time.monotonic() - began) * 1000 / int(count)))


{"serve": serve, "ask": ask}[sys.argv[1]](*sys.argv[2:])
