from html.parser import HTMLParser

import fastnn
from tests.analysis import support
from tests.analysis.support import invoke
from tests.store.support import PLUGIN, cut_short


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_report_needs_no_other_file_and_keeps_text_as_text(tmp_path):
    fastnn.report(support.fit(), tmp_path / "fit.html")
    page = Page(tmp_path / "fit.html")
    assert f"{support.AWKWARD}: test RMSE" in page.text
    assert "script" not in page.tags
    assert len(page.links) == 6
    assert all(link.startswith("data:image/png;base64,iVBOR") for link in page.links)


def test_a_report_of_an_unfinished_sweep_draws_what_is_done(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cut_short("x.h5", 2, rule="bp:eta=1,2,3", trials=30, max_epochs=100)
    assert invoke("report", "x.h5").exit_code == 0
    page = Page(tmp_path / "x-report.html")
    assert "Unfinished: " in page.text
    assert "The worst trial" in page.text
    assert "--overwrite" in invoke("report", "x.h5").stderr
    assert "end the name in .html" in invoke("report", "x.h5", "-o", "x.h5").stderr


def test_a_report_without_the_plug_in_says_what_it_leaves_out(tmp_path):
    (plugin := tmp_path / "plain.py").write_text(PLUGIN)
    path = tmp_path / "x.h5"
    fastnn.sweep("xor", plugin=plugin, rule="plain", trials=2, max_epochs=9, output=path)
    fastnn.report(fastnn.open(path), tmp_path / "x.html")
    assert "No inspection: this needs the code of the plug-in" in Page(tmp_path / "x.html").text
    assert invoke("inspect", path, "--plugin", plugin, "-o", tmp_path / "y.html").exit_code == 0
    assert len(Page(tmp_path / "y.html").links) == 3
