import copy
import html.parser
import json

import numpy as np
import pytest
import spacy
import tensorflow as tf

from shaped_tf import ShapedError, api, experiment
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.evaluation import significance
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.evaluation.rouge import rouge
from shaped_tf.experiments import corpus as corpora
from shaped_tf.experiments import report, results, runner, trial
from shaped_tf.experiments.config import ExperimentOptions
from shaped_tf.experiments.systems import SYSTEMS
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.models.prediction import Routes
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record

HOSTILE = "<script>$x_$"


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    """A spaCy pipeline that tags by rule."""
    nlp = spacy.blank("en")
    entities = {"Ada Wenmar": "PERSON", "Norpel": "GPE", "Norpel Floods": "ORG", "Friday": "DATE"}
    patterns = [{"label": label, "pattern": text} for text, label in entities.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nouns = ["museum", "bridge", "floods", "friday", "mayor", "city", "-"]
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": {"IN": nouns}}]], {"POS": "NOUN"})
    nlp.to_disk(folder := tmp_path_factory.mktemp("tagger"))
    return str(folder)


def test_tags_are_numbered_by_the_lead_and_shared_with_the_headline(tagger, tmp_path, write_jsonl):
    lead = "On Friday mayor Ada Wenmar shut the bridge - and the museum - of Norpel."
    pair = {"source": lead, "target": "Norpel Floods: Wenmar Shuts Museum"}
    path = write_jsonl(tmp_path / "a.jsonl", [pair, {"source": "The museum.", "target": ""}])
    first, second = read_records(path, Fields(entity_tags=tagger))
    assert first.source == "On Friday NON0 PER0 shut the NON1 - and the NON2 - of LOC0."
    assert first.target == "LOC0 NON3: PER0 Shuts NON2"
    assert (second.source, second.target) == ("The NON0.", "")
    with pytest.raises(ShapedError, match="spacy download absent"):
        read_records(path, Fields(entity_tags="absent"))


@pytest.mark.parametrize(("kind", "width"), [("one_hot", 3), ("embedding", 16)])
def test_a_style_input_reaches_the_encoder_and_the_decoder(kind, width, random_model, make_batch):
    model, batch = random_model(private_units=0, style_input=kind), make_batch()
    assert model.shared.encoder.input_width == model.shared.decoder.input_width == 6 + width
    styles = tf.one_hot(batch["style"], 3)
    encoded, other = (model.encode(batch["source"], s) for s in (styles, tf.roll(styles, 1, 1)))
    assert not np.allclose(encoded.shared_memory, other.shared_memory)
    expected = model(batch)["token_log_probs"][:, 0]
    swapped = encoded._replace(style_vector=other.style_vector)
    forced = model.force(swapped, Routes.known(batch["style"]), batch["target"])
    assert not np.allclose(forced["token_log_probs"][:, 0], expected)

    stepper, first = ModelStepper(model, encoded, styles), tf.fill([3, 1], 12)
    distribution, _ = stepper.step_for(tf.range(3), 1)(first, 0 * first, stepper.start(1))
    probs = distribution.token_probs(batch["target"][:, :1, None] // 6)[:, 0, 0]
    stepped = tf.gather(probs, batch["target"][:, 0] % 6, batch_dims=1)
    np.testing.assert_allclose(np.log(stepped), expected, atol=1e-5)


def test_a_private_model_reads_only_its_own_pairs(data_dir):
    data = PreparedData.open(data_dir).with_styles(["wire"])
    batches = list(pipeline.training_batches(data, pipeline.BatchShape(64, 96, 40)))
    assert sum(len(batch["style"]) for batch in batches) == data.stats["train"]["styles"]["wire"]
    assert not any(batch["style"].numpy().any() for batch in batches)
    assert all(" mln " in record.target for record in pipeline.records(data, "valid"))


def test_the_paired_test_gives_students_own_result():
    # The sleep data of Student (1908): t = 4.06 on 9 degrees of freedom.
    first = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    second = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    found = significance.paired(first, second, 1000, 0)
    assert (found["difference"], found["p"]) == pytest.approx((1.58, 0.002833), abs=1e-6)
    assert 0.8 < found["interval"][0] < 1.58 < found["interval"][1] < 2.6
    assert significance.paired(first, first, 10, 0)["p"] == 1


@pytest.fixture
def planned(monkeypatch, headliner):
    """Lists what an experiment asks to train, and stands the tests' model in for each result."""
    asked = []

    def run_task(data_dir, model_dir, model, options, started):
        asked.append((model_dir.rpartition("/")[2], data_dir, model, options))
        summary = {"last_step": options.max_steps or 90, "parameters": 1, "validation": {}}
        return {**summary, "stopped_by": "SIGINT" if len(asked) == 3 else "max_steps"}

    monkeypatch.setattr(runner.roles, "run_task", run_task)
    monkeypatch.setattr(runner.loading, "load", lambda _: headliner)
    monkeypatch.setattr(runner.trial, "score", lambda *_: {})
    return asked


@pytest.mark.system
def test_every_system_gets_the_same_steps_and_an_interruption_loses_one_run(
    planned, data_dir, records, tagger, tmp_path
):
    corpus = corpora.Corpus.open(data_dir, [Record(**record) for record in records])
    options = ExperimentOptions(seeds=2, tagger=tagger, tagged_pairs=100)
    flags = {"preset": "tiny", "max_minutes": 1}
    with pytest.raises(KeyboardInterrupt):
        runner.Runner(str(tmp_path), corpus, options, flags).run()
    trials = runner.Runner(str(tmp_path), corpus, options, flags).run()
    assert {name: len(runs) for name, runs in trials.items() if len(runs) > 1} == dict.fromkeys(
        ("S", "SP", "M-SP"), 2
    )
    assert list(trials) == list(SYSTEMS)
    (timed, *_), (again, *_), (stopped, *_), *rest = planned
    assert (timed, again, stopped, rest[0][0]) == ("SP-0", "SP-0", "S-0", "S-0")
    models = {name: (data, model, options) for name, data, model, options in rest}
    assert len(models) == len(rest) == 11
    private = [models.pop(f"P-0-{i}")[2] for i in range(3)]
    assert [options.only_style for options in private] == list(corpus.data.styles)
    assert 90 <= sum(options.max_steps for options in private) <= 92
    assert {(o.max_steps, o.max_minutes) for _, _, o in models.values()} == {(90, None)}
    assert models["S-wide-0"][1]["shared_units"] == 3 * models["S-0"][1]["shared_units"]
    tagged = PreparedData.open(models["tagged-SP-0"][0])
    assert tagged.pairs("train") == 100
    assert all("NON" in record.source for record in pipeline.records(tagged, "train"))
    with pytest.raises(ShapedError, match="started with other beam_size"):
        runner.Runner(str(tmp_path), corpus, options, {**flags, "beam_size": 2})


def test_a_suite_sends_each_lead_to_its_own_model():
    class Model:
        model_card = None

        def __init__(self, style):
            self.styles = (style,)

        def generate(self, texts):
            return [self.styles[0] + text for text in texts]

    suite = trial.Suite([Model("a"), Model("b")])
    assert suite.generate(["1", "2", "3"], ["b", "a", "b"]) == ["b1", "a2", "b3"]
    assert suite.generate(["1"], "a") == ["a1"]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [v for k, v in attributes if k.endswith(("href", "src")) and v[0] != "#"]

    def handle_data(self, data):
        self.text.append(data)


@pytest.mark.system
def test_the_report_shows_the_trials_and_keeps_text_as_text(headliner, data_dir, records, tmp_path):
    tests = [Record(**r | {"source": f"{HOSTILE} {r['source']}"}) for r in records[:30]]
    tests += [Record(r["source"], r["target"], HOSTILE) for r in records[30:40]]
    corpus, options = corpora.Corpus.open(data_dir, tests), EvaluateOptions(resamples=20)
    run = {"seed": 0, "training": [{"parameters": 1}], "texts": [(r.source, "") for r in tests]}
    trials = {
        name: [run | trial.score(headliner, SYSTEMS[name], corpus, options, {})]
        for name in ("SP", "M-SP", "uniform")
    }
    trials["S"] = [copy.deepcopy(trials["M-SP"][0]) for _ in range(2)]
    pairs = trials["S"][1]["seen"]["pairs"]
    pairs["rouge"] = (np.array(pairs["rouge"]) - 4).tolist()
    summary = results.summarize(trials, corpus, 400, {"resamples": 20})
    report.write(tmp_path, summary)

    stored = json.loads((tmp_path / "results.json").read_text())
    systems = stored["systems"]
    leads, styles = [r.source for r in tests[:30]], [r.style for r in tests[:30]]
    written = headliner.generate(leads, styles, min_confidence=0)
    expected = rouge([r.headline for r in written], [r.target for r in tests[:30]])[:, 2].mean()
    assert systems["SP"]["seen"]["rougeL"] == pytest.approx(expected, abs=1e-3)
    assert systems["uniform"]["seen"]["loss"] > systems["M-SP"]["seen"]["loss"]
    assert "unseen" not in systems["SP"]
    gaps = {(c["first"], c["second"], c["test"]): c["rougeL"] for c in stored["comparisons"]}
    assert gaps["M-SP", "S", "seen"]["difference"] == pytest.approx(2)
    assert gaps["M-SP", "S", "unseen"]["p"] == 1
    page = Page(tmp_path / "report.html")
    assert (page.tags.count("svg"), page.tags.count("script"), page.links) == (3, 0, [])
    assert HOSTILE in page.text
    assert any(text.startswith(f"{expected:.2f} ±") for text in page.text)


@pytest.mark.system
def test_the_command_runs_and_then_has_nothing_left_to_do(
    corpus, tmp_path, capsys, monkeypatch, as_flags
):
    flags = {"train": corpus / "test.jsonl", "test": corpus / "test.jsonl", "output_dir": tmp_path}
    flags |= {"preset": "tiny", "max_steps": 2, "valid_pairs": 0, "max_length": 5, "seeds": 1}
    flags |= {"systems": "s-one-hot", "style_leads": 0}
    assert experiment.main(as_flags(**flags)) == 0
    assert "\nS-one-hot " in capsys.readouterr().out
    first = (tmp_path / "report.html").read_bytes()
    monkeypatch.delattr(runner.roles, "run_task")
    assert api.experiment(**flags)["steps"] == 2
    assert (tmp_path / "report.html").read_bytes() == first
