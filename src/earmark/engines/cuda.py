"""What engines need to run on NVIDIA GPUs: the cuBLAS of the `cuda` extra, and recognizing a GPU's errors."""

import ctypes
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, files

CUBLAS = {"libcublas.so.12", "cublas64_12.dll"}
NO_DEVICE = "No CUDA device is visible. Check the driver, or run with `engines.NAME.device=cpu`."
# A full GPU shows in many errors that do not mention memory, such as CUBLAS_STATUS_NOT_INITIALIZED, so all count.
GPU_ERROR = re.compile(
    r"CUDA (out of memory|error|failed)|cudaError|CUBLAS_STATUS_|CUDNN_STATUS_|CUFFT_"
    r"|find a valid cuDNN algorithm|unable to find an engine to execute"
)


def load_cublas() -> None:
    """Load the cuBLAS that pip installed, if it did.

    CTranslate2 opens cuBLAS by its bare name. The system's loader does not search pip's folders, but it does
    reuse a loaded library of that name.
    """
    with suppress(PackageNotFoundError):
        for file in files("nvidia-cublas-cu12") or []:
            if file.name in CUBLAS:
                ctypes.CDLL(str(file.locate()))
