import json

from loadlens.engine.formats.requests.sources import read_requests
from loadlens.ui.dialogs.request_picker import RequestPicker
from support.window import accept, answering, make_window, naming, refuse, said, until

BASE = "http://127.0.0.1:9"
UPLOAD = {"mode": "file", "file": {"src": "photo.png"}}
SCRIPT = {"listen": "test", "script": {"exec": ["pm.test()"]}}
COLLECTION = {
    "info": {"name": "Shop", "_postman_id": "1"},
    "item": [
        {"name": "List", "event": [SCRIPT], "request": {"url": "{{baseUrl}}/orders"}},
        {"name": "One", "request": {"url": "{{baseUrl}}/orders/{{order}}"}},
        {"name": "Upload", "request": {"method": "PUT", "url": "{{baseUrl}}/photo", "body": UPLOAD}},
    ],
}


def picker_for(qtbot, path, text):
    path.write_text(text)
    source = read_requests(path)
    qtbot.addWidget(picker := RequestPicker(None, source, path.name, source.listed({}, False)))
    return picker


def urls(picker):
    return [request.url for request in picker.mix.scenario.requests] if picker.mix else None


def test_a_collection_asks_for_what_it_lacks_and_for_consent(qtbot, tmp_path):
    picker = picker_for(qtbot, tmp_path / "shop.json", json.dumps(COLLECTION))
    assert not picker.accept_button.isEnabled()
    assert "give a base URL" in picker.notes.text() and not picker.reason.text()
    left_out = [picker.left_out.topLevelItem(n).text(1) for n in range(picker.left_out.topLevelItemCount())]
    assert left_out == ["it needs a value for order", "its test script is not run"]
    picker.base_url.setText(BASE)
    picker.variables["order"].setText("7")
    until(qtbot, lambda: urls(picker) == ["/orders", "/orders/7"])
    picker.writes.click()
    for answer, result in ((refuse, False), (accept, True)):
        with answering(answer):
            picker.accept()
        assert bool(picker.result()) == result
    assert urls(picker) == ["/orders", "/orders/7", "/photo"]


def test_a_list_is_grouped_when_asked(qtbot, tmp_path):
    picker = picker_for(qtbot, tmp_path / "urls.txt", f"{BASE}/a/1\n{BASE}/a/2\n")
    assert len(picker.picked()) == 2
    picker.group.click()
    until(
        qtbot, lambda: [(each.request.name, each.count) for each in picker.picked()] == [("GET /a/{id}", 2)]
    )


def test_an_opened_log_is_saved_with_its_paths_beside_it(qtbot, tmp_path, monkeypatch):
    line = '::1 - - [10/Oct/2024:13:55:36 +0000] "GET /items/{} HTTP/1.1" 200 12\n'
    (log := tmp_path / "access.log").write_text(line.format(7) + line.format(8))

    def pick(dialog):
        dialog.base_url.setText(BASE)
        dialog.accept()

    window = make_window(qtbot)
    monkeypatch.setattr("loadlens.ui.dialogs.waiting._QUIET_MS", 10**6)
    with answering(pick, naming(tmp_path / "site.toml")):
        window.opener.open([log])
        until(qtbot, lambda: "site.paths.csv" in said(window))
    assert sorted((tmp_path / "site.paths.csv").read_text().split()[1:]) == [
        "/items/7,get-items-id",
        "/items/8,get-items-id",
    ]
    assert window.editor.as_typed().requests[0].weight == 2
