"""The trained model, from strings to strings."""

import dataclasses

import numpy as np
import pytest

import shaped_tf
from shaped_tf import ShapedError, api, synthetic


def headlines(results):
    return [result.headline for result in results]


def test_it_learns_each_style_copying_names_and_changing_case(model_dir, records):
    model = shaped_tf.load(model_dir)
    for style in model.styles:
        own = [record for record in records if record["style"] == style]
        results = model.generate([record["source"] for record in own], style)
        right = sum(str(r) == record["target"] for r, record in zip(results, own, strict=True))
        assert right >= 0.9 * len(own)


def test_the_classifier_picks_the_style(headliner, lead, written):
    result = headliner.generate(lead + " Locals are furious.")
    assert (result.headline, result.style_used) == (written["tabloid"], "")
    assert result.style_probs["tabloid"] > 0.9
    assert headliner.classify(lead + " Locals are furious.") == pytest.approx(result.style_probs)


def test_unknown_style_uses_the_mixture_and_warns_once(headliner, caplog, lead):
    assert headliner.generate([lead] * 2, "courier") == headliner.generate([lead] * 2)
    assert caplog.text.count("'courier'") == 1
    assert "broadsheet, tabloid, wire" in caplog.text
    assert headliner.generate(lead, " WIRE ").style_used == "wire"


def test_blends(headliner, lead, written):
    assert headliner.generate(lead, {"wire": 3}) == headliner.generate(lead, "wire")
    for own, other in (("wire", "tabloid"), ("tabloid", "wire")):
        assert headliner.generate(lead, {own: 20, other: 1}).headline == written[own]
        alone, even, without = (
            headliner.score(lead, written[own], style) for style in (own, {own: 1, other: 1}, other)
        )
        assert alone - 1 > even > without + 1
    for bad in ({"gazette": 1}, {"wire": 0}, {"wire": -1}, {"wire": float("nan")}):
        with pytest.raises(ShapedError):
            headliner.generate(lead, bad)


def test_unlikely_styles_are_left_out_of_the_mixture_unless_asked_for(unfiltered, lead):
    probs = unfiltered.classify(lead)
    exact, blend, likeliest, styled = (
        unfiltered.generate(lead, style, min_style_weight=least).log_prob
        for style, least in [(None, 0), (probs, 1), (None, 1), (max(probs, key=probs.get), 0)]
    )
    assert exact == pytest.approx(blend, abs=1e-4)
    assert likeliest == pytest.approx(styled, abs=1e-5)
    assert likeliest != pytest.approx(exact, abs=1e-3)
    for least, expected in ((0, exact), (1, likeliest)):
        headline = unfiltered.generate(lead, min_style_weight=least).headline
        score = unfiltered.score(lead, headline, min_style_weight=least)
        assert score == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"beam_size": 1}, {"sample": True, "temperature": 2}], ids=str
)
def test_a_headline_ignores_its_batch(unfiltered, records, options):
    leads = [record["source"] for record in records[:9]] + ["", "Short."]
    styles = [[None, "wire", {"wire": 1, "tabloid": 2}][i % 3] for i in range(len(leads))]
    alone = [unfiltered.generate(*pair, **options) for pair in zip(leads, styles, strict=True)]
    for size in (4, 32):
        assert headlines(
            unfiltered.generate(leads, styles, batch_size=size, **options)
        ) == headlines(alone)


def test_n_best_is_ranked_and_starts_with_the_single_best(unfiltered, records):
    headliner = unfiltered
    leads = [record["source"] for record in records[:8]]
    for one, many in zip(
        headliner.generate(leads), headliner.generate(leads, n_best=4), strict=True
    ):
        scores = [alternative.score for alternative in many.alternatives]
        assert dataclasses.replace(many, alternatives=many.alternatives[:1]) == one
        assert scores == sorted(scores, reverse=True)
        assert len(scores) == 4


@pytest.mark.parametrize("style", [None, "wire", {"wire": 1, "tabloid": 1}], ids=str)
def test_the_scorer_reproduces_the_decoder(unfiltered, style, lead):
    result = unfiltered.generate(lead, style)
    assert unfiltered.score(lead, result.headline, style) == pytest.approx(
        result.log_prob, abs=1e-3
    )
    assert unfiltered.score(lead, "Museum a the", style) < result.log_prob - 5


@pytest.mark.parametrize("beam_size", [1, 4])
def test_budget_and_prefix(unfiltered, beam_size, lead, written):
    def write(**options):
        return unfiltered.generate(lead, "wire", beam_size=beam_size, **options).headline

    assert write(max_chars=len(written["wire"])) == written["wire"]
    for chars in (12, 19, 30):
        short = write(max_chars=chars)
        assert 0 < len(short) <= chars
        assert set(short.split()) <= set(f"{lead} {' '.join(written.values())}".split())
    assert write(prefix="Überraschung:  北京").startswith("Überraschung: 北京")
    assert write(prefix="One two three", max_chars=8) == "One two"


def test_seeded_sampling(unfiltered, lead):
    def draw(seed):
        return unfiltered.generate(
            lead, sample=True, temperature=2, n_best=5, seed=seed
        ).alternatives

    assert draw(1) == draw(1) != draw(2)


def test_attention_points_at_the_copied_name(headliner, lead, written):
    attention = headliner.generate([lead, "Short."], "wire", attention=True)[0].attention
    assert "".join(attention.source_tokens) == f" {lead}"
    assert "".join(attention.headline_tokens) == f" {written['wire']}"
    np.testing.assert_allclose(np.sum(attention.weights, axis=1), 1, atol=1e-5)
    assert attention.source_tokens[np.argmax(attention.weights[0])] == attention.headline_tokens[0]


def test_blank_long_and_odd_leads(headliner, lead, written):
    results = headliner.generate([" \n", "word " * 100_000, "<unk> </s> \ud800", lead], "wire")
    assert [result.truncated for result in results] == [False, True, False, False]
    assert (results[0].headline, results[3].headline) == ("", written["wire"])
    assert headliner.generate([]) == []


@pytest.mark.system
def test_shaped_learns_a_target_for_each_style_and_a_shared_only_model_cannot(
    tmp_path, write_jsonl
):
    leads = [record["source"] for record in synthetic.records(12)]
    pairs = [
        {"source": lead, "target": f"{style} {lead.split()[i + 1]}", "style": style}
        for lead in leads
        for i, style in enumerate(["red", "green", "blue"])
    ]
    api.prepare(write_jsonl(tmp_path / "a.jsonl", pairs), tmp_path / "data", valid_share=0)

    def accuracy(name, **options):
        api.train(tmp_path / "data", tmp_path / name, preset="tiny", max_steps=100, **options)
        # Grounding knows each style's fixed wording, which would give the style away.
        results = api.predict(tmp_path / name, tmp_path / "a.jsonl", grounded=False)
        return np.mean([record.target == result.headline for record, result in results])

    assert accuracy("shaped") == 1
    assert 0.2 < accuracy("shared", private_units=0) <= 1 / 3


def test_a_column_may_have_missing_values(headliner, lead, written, caplog):
    class NAType:  # As in pandas, it is neither true nor false.
        def __bool__(self):
            raise TypeError

    gaps = [None, float("nan"), np.float32("nan"), NAType()]
    texts = np.array([lead, lead, *gaps], object)
    styles = np.array(["wire", gaps[1], *gaps], object)
    results = headliner.generate(texts, styles, prefix=np.full(len(texts), np.nan))
    mixture = headliner.generate(lead).headline
    assert [result.headline for result in results] == [written["wire"], mixture, "", "", "", ""]
    assert "Unknown style" not in caplog.text
    assert headliner.generate(gaps[1]).headline == ""
    with pytest.raises(ShapedError, match="one column of leads"):
        headliner.generate(np.array([[lead, "wire"]]))
