"""split.py MODE SECONDS: spends about so much CPU time in three functions, and writes each one's to ./truth."""
import asyncio
import gc
import json
import multiprocessing
import sys
import threading
import time

TRIPS = 20000
spent = {}
spent_lock = threading.Lock()


def alpha(trips, h=0):
    for i in range(trips): h = (h * 31 + i) % 1000003  # alpha-line


def beta(trips, h=0):
    for i in range(trips): h = (h * 17 + i) % 999983  # beta-line


class Model:
    def gamma(self, trips, h=0):
        for i in range(trips): h = (h * 13 + i) % 999979  # gamma-line


def spend(name, seconds, work):
    start = time.thread_time()
    while time.thread_time() < start + seconds:
        work(TRIPS)
    with spent_lock:
        spent[name] = spent.get(name, 0) + time.thread_time() - start


PARTS = [("alpha", 0.5, alpha), ("beta", 0.3, beta), ("gamma", 0.2, Model().gamma)]
ROUNDS = 8


def plain(seconds, parts=PARTS):
    for _ in range(ROUNDS):
        for name, share, work in parts:
            spend(name, share * seconds / ROUNDS, work)


def threads(seconds):
    team = [threading.Thread(target=spend, args=(name, share * seconds, work)) for name, share, work in PARTS]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()


def generators(seconds):
    def gamma(trips, h=0):
        while True:
            for i in range(trips): h = (h * 13 + i) % 999979  # generator-line
            yield h

    def relay():
        yield from gamma(TRIPS)

    source = relay()
    plain(seconds, PARTS[:2] + [("gamma", 0.2, lambda _: next(source))])


def coroutines(seconds):
    async def task(name, share, work):
        for _ in range(ROUNDS):
            spend(name, share * seconds / ROUNDS, work)
            await asyncio.sleep(0)

    async def gather():
        await asyncio.gather(*(task(*part) for part in PARTS))

    asyncio.run(gather())


def in_worker(name, seconds, work):
    spend(name, seconds, work)
    return spent.pop(name)


def processes(seconds, method="fork"):
    with multiprocessing.get_context(method).Pool(2) as pool:
        times = pool.starmap(in_worker, [(name, share * seconds, work) for name, share, work in PARTS], 1)
    spent.update(zip((name for name, _, _ in PARTS), times))


def spawned(seconds):
    processes(seconds, "spawn")


def arrays(seconds):
    import numpy
    data = numpy.random.default_rng(1).random(200000)

    def gamma(_):
        numpy.sort(data)  # arrays-line

    plain(seconds, PARTS[:2] + [("gamma", 0.2, gamma)])


def garbage(seconds):
    gc.disable()
    kept = [[i] for i in range(100000)]

    def gamma(_):
        gc.collect()  # garbage-line

    plain(seconds, PARTS[:2] + [("gamma", 0.2, gamma)])
    return kept


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
    with open("truth", "w") as truth:
        json.dump(spent, truth)
