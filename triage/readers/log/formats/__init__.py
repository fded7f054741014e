"""The log formats. If two match a line, the one that is earlier in `FORMATS` gets it first.

To add one, write a module with a subclass of `base.LogFormat`, and list the class here.
"""

from triage.readers.log.formats.base import LogFormat
from triage.readers.log.formats.bazel import Bazel
from triage.readers.log.formats.build_tools import BuildTools
from triage.readers.log.formats.cargo import CargoTest
from triage.readers.log.formats.compilers import Compilers
from triage.readers.log.formats.cpp_tests import CTest, GoogleTest
from triage.readers.log.formats.crashes import Crashes
from triage.readers.log.formats.go import GoTest
from triage.readers.log.formats.javascript import JavaScriptTests
from triage.readers.log.formats.jvm import JvmTests
from triage.readers.log.formats.linters import Linters
from triage.readers.log.formats.ml_suites import ModelSuites, PyTorchRunner
from triage.readers.log.formats.packages import PackageManagers
from triage.readers.log.formats.pytest import Pytest
from triage.readers.log.formats.retries import SuccessAndRetryLines
from triage.readers.log.formats.seeds import Seeds
from triage.readers.log.formats.tracebacks import Tracebacks
from triage.readers.log.formats.unittest import Unittest
from triage.readers.log.formats.xctest import XCTest

FORMATS: tuple[type[LogFormat], ...] = (
    Pytest,
    Seeds,
    PyTorchRunner,
    Unittest,
    GoogleTest,
    CTest,
    XCTest,
    GoTest,
    CargoTest,
    JavaScriptTests,
    JvmTests,
    ModelSuites,
    Crashes,
    Linters,
    Compilers,
    PackageManagers,
    Bazel,
    BuildTools,
    Tracebacks,
    SuccessAndRetryLines,
)
