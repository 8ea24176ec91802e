import pytest

from shaped_tf.records.record import Record
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.length_penalty import calibrate
from shaped_tf.training.schedule import Budget


def simulate(spent=0.0, **options):
    """Takes one step a second after 10 s of start-up. Gives the rates, and when it stopped."""
    now, rates = [10.0], []
    settings = TrainOptions(learning_rate=1.0, warmup_steps=5, batch_size=10, **options)
    budget = Budget(settings, 500, 0.0, spent, clock=lambda: now[0])
    budget.reserve(6)
    while not (reason := budget.limit_reached(len(rates))):
        rates.append(budget.learning_rate(len(rates)))
        now[0] += 1
        budget.start()
    return rates, now[0], reason


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
@pytest.mark.parametrize(
    ("limits", "steps", "reason"),
    [
        ({"max_steps": 100}, 100, "max_steps"),
        ({"max_minutes": 2}, 101, "max_minutes"),
        ({"max_minutes": 2, "max_steps": 10**6}, 101, "max_minutes"),
        ({"max_minutes": 600, "max_steps": 100}, 100, "max_steps"),
        ({}, 500, "max_steps"),
        ({"epochs": 2}, 100, "max_steps"),
        ({"epochs": 2, "max_steps": 10**6}, 100, "max_steps"),
        ({"epochs": 2, "max_minutes": 600}, 100, "max_steps"),
        ({"epochs": 9, "max_steps": 100}, 100, "max_steps"),
    ],
)
def test_the_rate_warms_up_and_runs_out_at_the_nearer_limit(schedule, limits, steps, reason):
    rates, _, stopped_by = simulate(schedule=schedule, **limits)
    assert (len(rates), stopped_by) == (steps, reason)
    assert rates[0] < 0.3 < 0.9 < max(rates)
    assert rates[steps // 2] == pytest.approx(0.5, abs=0.02)
    assert 0 < rates[-1] < 0.02


@pytest.mark.parametrize(
    ("options", "pairs", "steps"),
    [({}, 50, 300), ({"warm_start": "model"}, 50, 50), ({"pretrained": "t5"}, 5000, 1500)],
)
def test_with_no_limit_only_new_weights_get_a_floor(options, pairs, steps):
    assert Budget(TrainOptions(batch_size=10, **options), pairs, 0.0).max_steps == steps


def test_an_interrupted_run_gets_the_rest_of_its_time_and_of_its_schedule():
    rates, stopped_at, _ = simulate(spent=0.5, max_minutes=2)
    assert rates[0] == pytest.approx(0.5)
    assert stopped_at + 6 < 60


def test_calibration_finds_each_styles_penalty():
    words_at_1 = {"short": 15, "long": 26, "right": 20}
    asked = []

    def write(penalties):
        asked.extend(penalties)
        return [
            (Record(target="w " * 20, style=style), "w " * round(words_at_1[style] * penalty**0.6))
            for style, penalty in penalties.items()
        ] * 30

    found, _ = calibrate(write(dict.fromkeys(words_at_1, 1.0)), write)
    for style, words in words_at_1.items():
        assert words * found[style] ** 0.6 == pytest.approx(20, rel=0.07)
    assert asked.count("right") == 1
