import queue

jobs = queue.Queue()
jobs.put("never taken")
jobs.join()
