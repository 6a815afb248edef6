"""gpu_check.py FRAMEWORK exits 0 only if it sees a GPU. Without one, a case may quietly use the CPU."""

import sys


def sees_a_gpu(framework: str) -> bool:
    if framework == "PyTorch":
        import torch

        return bool(torch.cuda.is_available())
    from tensorflow.python.client import device_lib

    return any(device.device_type == "GPU" for device in device_lib.list_local_devices())


if __name__ == "__main__" and not sees_a_gpu(sys.argv[1]):
    sys.exit(sys.argv[1] + " lists no GPU device.")
