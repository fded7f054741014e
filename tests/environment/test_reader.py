import pytest

from triage.core.failure import Failure
from triage.environment.naming import name_of
from triage.environment.reader import EnvironmentReader

RULE = "─" * 60
PRINTED = {
    "pip install": "Successfully installed ml_dtypes-0.5.1 torch-2.9.0",
    "pip upgrade": "Successfully installed torch-2.8.0 ml_dtypes-0.5.1\n"
    "    Found existing installation: torch 2.8.0\nSuccessfully installed torch-2.9.0",
    "satisfied": "Requirement already satisfied: ML.dtypes>=0.5 in ./lib (from x) (0.5.1)\n"
    "Requirement already satisfied: torch in ./lib (2.9.0)",
    "freeze": "ml_dtypes==0.5.1\ntorch==2.9.0",
    "list": "Package   Version\n--------- -------\nml_dtypes 0.5.1\ntorch     2.9.0\n\nTook 3 s",
    "uv": " + ml-dtypes==0.5.1\n + torch==2.9.0 (from file:///w/torch.whl)\n - torch==2.8.0",
    "conda list": "# Name   Version   Build  Channel\nml_dtypes  0.5.1  py_0\ntorch  2.9.0  py_0",
    "conda export": "ml_dtypes=0.5.1=py_0\ntorch=2.9.0=py311h1_0",
    "conda env export": "dependencies:\n  - ml_dtypes=0.5.1=py_0\n  - torch=2.9.0=py311h1_0",
    "conda install": "The following NEW packages will be INSTALLED:\n\n"
    "  ml_dtypes          conda-forge/linux-64::ml_dtypes-0.5.1-py311h1_0 \n\n"
    "The following packages will be UPDATED:\n\n"
    "  torch                     2.8.0-py311h1_0 --> 2.9.0-py311h2_0 ",
    "conda superseded": "  ml_dtyp~  pkgs/main::ml_dtypes-0.4-py_0 --> "
    "conda-forge::ml_dtypes-0.5.1-py_0\n  torch   pkgs/main/noarch::torch-2.9.0-py_0",
    "mamba install": f"  Package     Version  Build    Channel   Size\n{RULE}\n  Install:\n\n"
    "  + ml_dtypes   0.5.1  hda65f42_10  conda-forge      258kB\n"
    "  + torch       2.9.0  hec9e821_0   conda-forge       18MB\n"
    "  - torch       2.8.0  h841d291_0   conda-forge     Cached",
    "mamba list": f"  Name       Version  Build   Channel    \n{RULE}\n"
    "  ml_dtypes  0.5.1    20_gnu  conda-forge\n  torch      2.9.0    pypi_0  pypi       ",
}
MACHINES = [
    (
        "| NVIDIA-SMI 570.86.15      Driver Version: 570.86.15      CUDA Version: 12.8     |\n"
        "|=========================================+========================+==============|\n"
        "|   0  NVIDIA A10G                    On  |   00000000:00:1E.0 Off |            0 |",
        {"NVIDIA driver": "570.86.15", "CUDA": "12.8", "GPU": "NVIDIA A10G"},
    ),
    ("Driver Version                 : 570.86.15", {"NVIDIA driver": "570.86.15"}),
    ("Cuda compilation tools, release 12.6, V12.6.85", {"CUDA toolkit": "12.6.85"}),
    (
        "====== Version of System Component ======\nDriver version: 6.10.5",
        {"AMD driver": "6.10.5"},
    ),
    ("ROCM-SMI version: 3.0.0+94441cb\nROCM-SMI-LIB version: 7.4.0", {"ROCm SMI": "7.4.0"}),
    (
        "AMDSMI Tool: 26.0.0+37d158ab | ROCm version: 7.0.1 | amdgpu version: 6.14.14",
        {"ROCm": "7.0.1", "AMD driver": "6.14.14"},
    ),
    (
        "| 0         | Device Type: GPU                                      |\n"
        "|           | Device Name: Intel(R) Data Center GPU Max 1100        |\n"
        "|           | Driver Version: I915_24.6.12_PSB_240823.13            |\n"
        "Service:\n    Version: 1.2.39.20241101\n    Level Zero Version: 1.17.44",
        {
            "GPU": "Intel(R) Data Center GPU Max 1100",
            "Intel GPU driver": "I915_24.6.12_PSB_240823.13",
            "Level Zero": "1.17.44",
        },
    ),
    ("Xcode 16.2\nBuild version 16C5032a", {"Xcode": "16.2"}),
    ("    /Applications/Xcode_16.2.app/Contents/Developer/usr/bin/xcodebuild", {"Xcode": "16.2"}),
    (
        "##[group]Runner Image Provisioner\nVersion: 20260101.1\n##[endgroup]\n"
        "##[group]Runner Image\nImage: macos-15-arm64\nVersion: 20260105.94.1",
        {"runner image": "macos-15-arm64 20260105.94.1"},
    ),
    ("platform linux -- Python 3.11.7, pytest-8.3.0, pluggy-1.5.0", {"Python": "3.11.7"}),
    ("Successfully set up CPython (3.13.1)", {"Python": "3.13.1"}),
]


def read(printed, failures=()):
    """The same must come of the whole text and of one line at a time."""
    whole, by_line = EnvironmentReader(), EnvironmentReader()
    whole.feed(f"\nStep 3\n{printed}".encode())
    for line in printed.split("\n"):
        by_line.feed(f"\n{line}".encode())
    assert whole.finish(failures) == by_line.finish(failures)
    return whole.finish(failures)


@pytest.mark.parametrize("tool", PRINTED)
def test_packages(tool):
    assert read(PRINTED[tool]) == {"ml-dtypes": "0.5.1", "torch": "2.9.0"}


@pytest.mark.parametrize(("printed", "expected"), MACHINES)
def test_the_machine(printed, expected):
    assert {name_of(key): version for key, version in read(printed).items()} == expected


@pytest.mark.parametrize(
    "printed",
    [
        "  Successfully installed setuptools-80.1",
        "Collecting torch==2.9.0\nWould install torch-2.9.0",
        "torch==2.9.0 requires sympy",
        "PASSWORD==1234abcd5678efgh",
        "  tests   tests/a.py::test-1-x",
        "# | NVIDIA-SMI 525.89.02    Driver Version: 525.89.02    CUDA Version: 12.0     |",
        "/Applications/Xcode_15.0.app\n/Applications/Xcode_16.2.app",
        "\xff==1.\xff\nSuccessfully installed \xff-1.0",
    ],
)
def test_what_is_not_installed(printed):
    assert read(printed) == {}


@pytest.mark.parametrize(
    "printed",
    [
        "Working directory is '/home/runner/work/my-lib/my-lib'",
        "Working directory is 'D:\\a\\my-lib\\my-lib'",
        "Processing /src/my_lib",
        "Obtaining file:///src/my-lib",
        " + my-lib==1.0.dev5 (from file:///src)",
        "Package Version  Editable project location\n------- -------\nmy_lib  1.0.dev5 /src",
    ],
)
def test_the_project_itself_is_no_dependency(printed):
    installed = "Successfully installed my_lib-1.0.dev5 torch-2.9.0+cu128"
    assert read(f"{printed}\n{installed}") == {"torch": "2.9.0+cu128"}


def test_a_package_from_git_has_its_commit():
    found = read(f"onnx @ git+https://example.com/onnx.git@{'abcd1' * 8}")
    assert [(name_of(key), version) for key, version in found.items()] == [("onnx", "abcd1ab")]


def test_each_nox_session_has_its_own_versions():
    sessions = "nox > Running session test\ntorch==2.8\nnox > Running session nightly\ntorch==2.9"
    assert read(sessions) == {"torch#test": "2.8", "torch#nightly": "2.9"}


def test_a_report_gives_what_the_log_does_not():
    failure = Failure("", details={"versions": "onnxruntime 1.24.0, torch 2.9.0+cpu"})
    found = read("ort-nightly==1.24.0.dev3", [failure])
    assert found == {"ort-nightly": "1.24.0.dev3", "torch#in a report": "2.9.0+cpu"}
