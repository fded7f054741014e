import pytest

from triage.core.failure import InputError
from triage.readers.results import read_results

NAME = "inductor_timm_models_amp_bf16_training_xpu_accuracy.csv"
RUN = "[timm_models-amp_bf16-training]"
ACCURACY = """\
dev,name,batch_size,accuracy,calls_captured
xpu,tiny,4,pass,120
xpu,wide,4,eager_1st_run_OOM,0
xpu,deep,4,fail_accuracy,80
xpu,odd,4,pass_due_to_skip,0
"""
LINES = ["wide: eager_1st_run_OOM", "deep: fail_accuracy"]
BASELINE = """\
name,float32,amp_bf16
# deep drifts in half precision
deep,pass,fail_accuracy
wide,OOM,pass
"""


def test_accuracy(read):
    results = read(ACCURACY, f"inductor_log/{NAME}")
    assert [(f.test, f.line, f.error_type, f.line_number) for f in results.failures] == [
        ("wide" + RUN, LINES[0], "eager_1st_run_OOM", 3),
        ("deep" + RUN, LINES[1], "fail_accuracy", 4),
    ]
    assert results.passed == {"tiny" + RUN}


def test_a_summary_names_each_configuration_and_repeated_rows_count_once(document):
    other = NAME.replace("amp_bf16", "float32")
    summary = "".join(ACCURACY.replace("\n", f",{name}\n") for name in (NAME, other))
    results = read_results([document(summary, "summary_accuracy.csv"), document(ACCURACY, NAME)])
    assert len(results.failures) == 4
    assert results.passed == {"tiny" + RUN, "tiny[timm_models-float32-training]"}


def test_a_baseline_excuses_only_its_own_dtype(document):
    baseline = document(BASELINE, "inductor_timm_models_training.csv")
    results = read_results([document(ACCURACY, NAME), baseline])
    assert [failure.test for failure in results.failures] == ["wide" + RUN]
    assert results.expected_failures == {"deep" + RUN}


@pytest.mark.parametrize(
    ("name", "baseline_name"),
    [
        (NAME, "inductor_timm_models_inference.csv"),
        (NAME, "inductor_huggingface_training.csv"),
        ("results.csv", "inductor_timm_models_training.csv"),
    ],
)
def test_a_baseline_that_may_be_for_another_run_excuses_nothing(document, name, baseline_name):
    results = read_results([document(ACCURACY, name), document(BASELINE, baseline_name)])
    assert [failure.line for failure in results.failures] == LINES


@pytest.mark.parametrize("text", [BASELINE, "name,accuracy,graph_breaks\ndeep,fail_to_run,0\n"])
def test_a_baseline_alone_holds_no_results(read, text):
    results = read(text)
    assert results.baseline
    assert not (results.failures or results.passed or results.warnings)


def test_a_speedup_of_zero_is_a_model_that_did_not_run(read):
    results = read("dev;name;batch_size;speedup\nxpu;tiny;8;0,95\nxpu;wide;0;0,000\n")
    assert [failure.line for failure in results.failures] == ["wide: fail_to_run"]
    assert results.passed == {"tiny[performance]"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ACCURACY.replace("\n", "\r\n"),
        ACCURACY.replace("\n", "\r"),
        "sep=;\n" + ACCURACY.replace(",", ";"),
        ACCURACY.replace(",", "\t"),
        ACCURACY.replace("\n", "\n,,-,-,-\n", 1),
        ACCURACY.replace(",", "\u00a0, "),
        ACCURACY.replace("tiny", "\x1b[32mtiny\x1b[0m") + "Total,,16,,200\n",
        "Nightly run,,,,\n,,,,\n" + ACCURACY + ",,,,\nExported on Monday,,,,\n",
        ACCURACY.replace("dev,name,batch_size,accuracy", '"Dev","Name","Batch Size","ACCURACY"'),
    ],
)
def test_a_file_saved_by_a_spreadsheet(read, text):
    results = read(text)
    assert [failure.line for failure in results.failures] == LINES
    assert (results.passed, results.warnings) == ({"tiny"}, [])


@pytest.mark.parametrize("row", ["xpu,last,4,pa", "xpu,last,4,", "xpu,la"])
def test_a_row_without_a_status_is_reported(read, row):
    results = read(ACCURACY + row)
    assert (len(results.failures), results.unreadable) == (2, ["input"])
    assert "line 6" in results.warnings[0]


def test_a_note_in_place_of_a_speedup_is_no_failure(read):
    results = read("dev,name,batch_size,speedup\nxpu,tiny,8,about 1.25\n")
    assert not results.failures
    assert "line 2" in results.warnings[0]


def test_a_table_without_names_is_refused(read):
    with pytest.raises(InputError, match="no `name` column on line 1"):
        read("dev,batch_size,accuracy\nxpu,4,fail_accuracy\n")
