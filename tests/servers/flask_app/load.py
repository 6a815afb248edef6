"""A client that leaks by itself."""

import sys
import time
import urllib.request

kept = []
address = f"http://127.0.0.1:{sys.argv[1]}/upload"
for _ in range(600):
    request = urllib.request.Request(address, b'{"text": "hi"}', {"Content-Type": "application/json"})
    kept.append(urllib.request.urlopen(request).read().ljust(256 * 1024))
    time.sleep(0.005)
