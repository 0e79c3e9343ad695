"""waits.py MODE: waits in one way, on a line with a mark."""
import asyncio
import gc
import os
import subprocess
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(i for i in range(20000))  # spinning-line


def together(*tasks):
    team = [threading.Thread(target=task) for task in tasks]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()


def nap():
    time.sleep(0.6)  # napping-line


def lock():
    held = threading.Lock()
    held.acquire()
    threading.Timer(0.6, held.release).start()
    held.acquire()  # locking-line


def child():
    subprocess.run(["sleep", "0.6"], timeout=60)


def coroutine():
    asyncio.run(asyncio.sleep(0.6))


def gil():
    together(lambda: spin(0.5), lambda: spin(0.5))


def imports():
    with open("slow_module.py", "w") as module:
        module.write("import __main__\n__main__.spin(0.5)\n")
    sys.path.insert(0, ".")
    __import__("slow_module")  # importing-line
    after_imports()


def after_imports():
    spin(0.5)


def finaliser():
    class Slow:
        def __del__(self):
            while worker.is_alive():
                time.sleep(0.05)

    worker = threading.Thread(target=spin, args=(1,))
    worker.start()
    cycle = [Slow()]
    cycle.append(cycle)
    del cycle
    gc.collect()


def running():
    open("ready", "w").close()
    while not os.path.exists("end"):
        spin(0.01)


globals()[sys.argv[1]]()
