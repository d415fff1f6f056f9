import pytest

from vdb_tf.reporting import confusion_figure


@pytest.mark.filterwarnings("error")
def test_names_are_drawn_in_a_font_that_has_them_or_else_numbered(tmp_path, monkeypatch, caplog):
    """Of the fonts that come with matplotlib, only STIX has の. No font has U+0378, which is unassigned."""
    figures, save = [], confusion_figure.save_figure
    monkeypatch.setattr(confusion_figure, "save_figure", lambda *both: (figures.append(both[0]), save(*both)))
    confusion_figure.draw_confusion([[1] * 4] * 4, ["кот", "の", "a\u0378", "two\twords"], tmp_path / "confusion.png")
    assert [label.get_text() for label in figures[0].axes[0].get_yticklabels()] == ["кот", "の", "[2]", "two words"]
    assert "evaluation.json" in figures[0].get_supxlabel()
    assert not caplog.records
