"""ExecuTorch's Apple workflow: conda, CMake and xcodebuild on macOS, then an upload to S3."""

from tests.bot.pipelines.steps import checkout, lines
from tests.server.runs import finish
from tests.support import action, github_log, step

FRAMEWORKS, DEMO = "build-frameworks-ios / macos-job", "build-demo-ios / macos-job"
TESTS, SIMULATOR = "test-swift-package / macos-job", "test-demo-ios (iPhone 16) / macos-job"
UPLOAD = "upload-frameworks-ios"
_ROOT = "/Users/runner/work/executorch/executorch"

CLANG = (
    f"{_ROOT}/backends/apple/coreml/runtime/delegate/ETCoreMLModel.mm:212:9: "
    "error: use of undeclared identifier 'outputBackings'"
)
SWIFT = (
    f"{_ROOT}/extension/apple/ExecuTorch/Exported/Tensor.swift:47:18: "
    "error: value of type 'Tensor' has no member 'scalarCount'"
)
ASSERTION = 'XCTAssertEqual failed: ("[2, 3]") is not equal to ("[3, 2]")'
NO_BOOT = "Unable to boot the Simulator. launchd failed to respond."
REFUSED = "Could not assume role with OIDC: Not authorized to perform sts:AssumeRoleWithWebIdentity"
NO_OIDC_TOKEN = (
    "Credentials could not be loaded, please check your action inputs: "
    "Could not load credentials from any providers"
)
_CONDA = """\
# Name                    Version                   Build  Channel
cmake                     3.31.2               h326f17c_0
python                    3.11.13              h19e8193_0"""


def macos_job(script="scripts/build_apple_frameworks.sh", output="** BUILD SUCCEEDED **", code=0):
    return github_log(
        checkout("executorch"),
        step("conda list", _CONDA),
        step("xcodebuild -version", "Xcode 16.2\nBuild version 16C5032a"),
        step(f"${{CONDA_RUN}} {script}", output, code),
    )


CLANG_FAILS = macos_job(
    "cmake --build cmake-out --config Release",
    lines(
        "-- Build files have been written to: cmake-out",
        f"{_ROOT}/runtime/core/tensor.h:31:7: warning: unused variable 'rank' [-Wunused-variable]",
        "CompileC cmake-out/ETCoreMLModel.o ETCoreMLModel.mm normal arm64 objective-c++",
        CLANG,
        "  212 |         outputBackings[name] = buffer;",
        "      |         ^",
        "1 error generated.",
        "",
        "** BUILD FAILED **",
        "",
        "The following build commands failed:",
        "\tCompileC cmake-out/ETCoreMLModel.o ETCoreMLModel.mm normal arm64 objective-c++",
        "(1 failure)",
    ),
    65,
)
SWIFT_FAILS = macos_job(
    "xcodebuild build -scheme ExecuTorchDemo",
    lines(
        "SwiftCompile normal arm64 Compiling\\ Tensor.swift (in target 'ExecuTorch')",
        SWIFT,
        "    return other.scalarCount == count",
        "           ~~~~~ ^~~~~~~~~~~",
        "",
        "** BUILD FAILED **",
    ),
    65,
)
XCTEST_FAILS = macos_job(
    "xcodebuild test -scheme ExecuTorch",
    lines(
        "Test Suite 'All tests' started at 2026-01-02 03:04:05.000.",
        "Test Case '-[ExecuTorchTests.TensorTest testInit]' started.",
        "Test Case '-[ExecuTorchTests.TensorTest testInit]' passed (0.002 seconds).",
        "Test Case '-[ExecuTorchTests.TensorTest testResize]' started.",
        f"{_ROOT}/extension/apple/ExecuTorch/__tests__/TensorTest.swift:93: "
        f"error: -[ExecuTorchTests.TensorTest testResize] : {ASSERTION}",
        "Test Case '-[ExecuTorchTests.TensorTest testResize]' failed (0.031 seconds).",
        "Test Suite 'All tests' failed at 2026-01-02 03:04:06.000.",
        "\t Executed 2 tests, with 1 failure (0 unexpected) in 0.033 (0.035) seconds",
        "** TEST FAILED **",
    ),
    65,
)
SIMULATOR_FAILS = macos_job(
    "xcodebuild test -scheme ExecuTorchDemo -destination 'platform=iOS Simulator,name=iPhone 16'",
    lines(
        "Testing started",
        "Testing failed:",
        "\tExecuTorchDemo encountered an error (Failed to prepare device 'iPhone 16' for "
        f"impending launch. (Underlying Error: {NO_BOOT}))",
        "",
        "** TEST FAILED **",
    ),
    65,
)


def upload_job(error=None):
    role = "aws-actions/configure-aws-credentials@v4"
    if error:
        return github_log(checkout("executorch"), action(role, f"##[error]{error}"))
    copy = step("aws s3 cp executorch.zip s3://ossci-ios/", "upload: ./executorch.zip")
    return github_log(checkout("executorch"), action(role, "Assuming role with OIDC"), copy)


def apple_run(repo, target, logs):
    run = repo.start_run(target, workflow="Apple")
    for name in (FRAMEWORKS, DEMO, TESTS, SIMULATOR):
        finish(run.add_job(name, labels=["macos-14-xlarge"]), logs.get(name) or macos_job())
    if FRAMEWORKS in logs:
        run.add_job(UPLOAD, runner=None).finish("skipped")
    else:
        finish(run.add_job(UPLOAD), logs.get(UPLOAD) or upload_job())
    return run.finish()
