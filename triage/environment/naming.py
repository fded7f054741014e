"""The keys of an environment, which is a dict from `name` or `name#scope` to a version."""

import re
from functools import lru_cache

RUNNER_IMAGE = "runner image"
REPORTED = "in a report"
"""The scope of a version that comes from a failure's error report rather than from the log."""
_VARIANT_SUFFIX = re.compile(
    r"(?:-(?:gpu|cpu|nightly|weekly|headless|binary|rocm|xpu|directml|training|cu\d+|cuda\d+x?))+$"
)
_IMPORTED_AS = {
    "beautifulsoup4": "bs4",
    "grpcio": "grpc",
    "opencv-python": "cv2",
    "ort": "onnxruntime",
    "pillow": "pil",
    "python-dateutil": "dateutil",
    "pytorch": "torch",
    "pytorch-triton": "triton",
    "pyyaml": "yaml",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "tf": "tensorflow",
}


@lru_cache(maxsize=16_384)
def canonical(name: str) -> str:
    """Return a package's name normalised as pip does it: `ML_dtypes` gives `ml-dtypes`."""
    return re.sub(r"[-_.]+", "-", name).lower()


@lru_cache(maxsize=4096)
def module_of(package: str) -> str:
    """Return the name in stack traces: `onnxruntime` for `ort-nightly` and `onnxruntime-gpu`."""
    plain = _VARIANT_SUFFIX.sub("", package)
    return _IMPORTED_AS.get(plain, plain)


def key_of(name: str, scope: str) -> str:
    """Return the key for a name. Scopes keep its versions apart, as in several nox sessions."""
    return f"{name}#{scope}" if scope else name


def name_of(key: str) -> str:
    return key.partition("#")[0]
