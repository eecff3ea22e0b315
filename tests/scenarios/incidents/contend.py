# SPDX-License-Identifier: GPL-2.0
"""contend.py NAME THREADS shared|own|paced: print operations and nanoseconds waited so far."""
import sys
import threading
import time

HOLD = 0.003
LIGHT_GAP = 0.015

name, count, mode = sys.argv[1], int(sys.argv[2]), sys.argv[3]
shared = threading.Lock()
operations = [0] * count
waited_ns = [0] * count


def contend(index: int) -> None:
    with open("/proc/thread-self/comm", "wb") as comm:
        comm.write(f"{name}-{index}".encode())
    lock = shared if mode == "shared" else threading.Lock()
    time.sleep(index * LIGHT_GAP)
    while True:
        time.sleep(count * LIGHT_GAP if mode == "paced" else HOLD / 2)
        start = time.monotonic_ns()
        with lock:
            waited_ns[index] += time.monotonic_ns() - start
            time.sleep(HOLD)
        operations[index] += 1


for number in range(count):
    threading.Thread(target=contend, args=(number,)).start()
while True:
    time.sleep(0.1)
    print(sum(operations), sum(waited_ns), flush=True)
