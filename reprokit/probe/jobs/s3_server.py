"""The S3 service: s3_server.py PORT BUCKET serves the files under `data/` on loopback."""

import logging
import os
import signal
import sys

from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from moto.server import ThreadedMotoServer


def main(port: str, bucket: str) -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    store = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    store.create_bucket(bucket, "us-east-1")
    for folder, _, names in os.walk("data/"):
        for path in (os.path.join(folder, name) for name in names):
            with open(path, "rb") as file:
                store.put_object(bucket, os.path.relpath(path, "data"), file.read())
    ThreadedMotoServer("127.0.0.1", int(port), verbose=False).start()
    print("serving S3")
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
