"""The formats that a log may hold. Where two know a line, the earlier one is asked first."""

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
from triage.readers.log.formats.milestones import Milestones
from triage.readers.log.formats.model_suites import ModelSuites
from triage.readers.log.formats.packages import PackageManagers
from triage.readers.log.formats.pytest import Pytest
from triage.readers.log.formats.pytorch import PyTorchRunner
from triage.readers.log.formats.tracebacks import Tracebacks
from triage.readers.log.formats.unittest import Unittest
from triage.readers.log.formats.xctest import XCTest
from triage.readers.log.matches import Format

FORMATS: tuple[type[Format], ...] = (
    Pytest,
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
    Milestones,
)
