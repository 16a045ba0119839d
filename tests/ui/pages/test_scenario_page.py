import tomllib
from collections import Counter
from urllib.request import urlopen

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
)

from loadlens.engine.model.scenario.scenario import Request, Scenario
from loadlens.engine.store.scenario_file import parse_scenario, read_scenario
from loadlens.ui.state.fields import FIELDS
from support.shop import PASSWORD, logged, shop
from support.window import (
    accept,
    answering,
    choose,
    make_window,
    naming,
    refuse,
    run_and_wait,
    type_into,
    until,
)

Key, Modifier = Qt.Key, Qt.KeyboardModifier
SHOP = """
vars.level = 1
defaults = { base_url = "http://127.0.0.1:9/api", headers = ["Authorization: Bearer {{captured token}}"] }
setup = [{ name = "login", method = "POST", url = "/login", capture = { token = "$.access_token" } }]
request = [{ name = "search", url = "/search?q=a", weight = 9 }]

[[journey]]
name = "buy"
step = [
    { name = "create", method = "POST", url = "/orders", json = '{"item": 1}', capture = { order = "$.id" } },
    { name = "read", url = "/orders/{{captured order}}" },
]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("shop") / "log"
    with shop(log) as base_url:
        yield base_url, log


@pytest.fixture
def window(qtbot):
    window = make_window(qtbot)
    window.resize(1280, 720)
    window.activateWindow()
    until(qtbot, window.isActiveWindow)
    choose(window, "Scenario page")
    return window


@pytest.fixture
def page(window):
    return window.views.page("scenario")


@pytest.fixture
def opened(window, tmp_path):
    window.set_scenario(parse_scenario(SHOP, tmp_path))


def keys(text):
    QTest.keyClicks(QApplication.focusWidget(), text)


def key(which, modifier=Modifier.NoModifier):
    QTest.keyClick(QApplication.focusWidget(), which, modifier)


def write(page, name, text):
    page.form.show_key(f"request.{name}").setFocus()
    key(Key.Key_A, Modifier.ControlModifier)
    keys(text)


def select(window, title):
    tree = window.draft.items
    window.shared.select(next(item for item in tree if tree.title(item) == title))


def listed(page):
    model = page.items.list.model()
    return [model.index(row, 0).data() for row in range(model.rowCount())]


def send(qtbot, window):
    window.url_bar.send.click()
    until(qtbot, lambda: not window.once.busy)
    QApplication.processEvents()
    steps = window.views.page("scenario").replies.steps
    rows = map(steps.topLevelItem, range(steps.topLevelItemCount()))
    return [" ".join(f"{row.text(0)} {row.text(1)}".split()) for row in rows]


def point_of(view, text):
    view.moveCursor(view.textCursor().MoveOperation.Start)
    assert view.find(text)
    view.moveCursor(view.textCursor().MoveOperation.Right)
    return view.cursorRect().center()


def click_after(view, text):
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point_of(view, text) + QPoint(3, 0))


def test_a_login_and_a_journey_are_built_run_saved_and_opened_again(
    qtbot, window, page, server, tmp_path, home
):
    base_url, log = server
    form, bar, reply = page.form, page.replies.bar, page.replies.reply
    write(page, "url", f"{base_url}/login")
    write(page, "json", f'{{"user": "demo", "password": "{PASSWORD}"}}')
    form.body_editor.mend.click()
    send(qtbot, window)
    click_after(reply, '"access')
    assert bar.isHidden()  # only a value can be clicked
    click_after(reply, '"access_token": ')
    bar.buttons["Send as Authorization header"].click()
    bar.buttons["Add a request"].click()
    keys("api/search?q={{zi")
    key(Key.Key_Return)
    keys("1 500")
    write(page, "name", "search")
    write(page, "weight", "3")
    select(window, "Defaults")
    form.shorten.click()
    page.items.commands["Add a request"].trigger()
    keys("orders")
    write(page, "name", "create")
    write(page, "json", '{"item": {{random 1 50}}}')
    form.body_editor.mend.click()
    form.body_editor.format.click()
    send(qtbot, window)
    click_after(reply, '"id": ')
    bar.buttons["Add a step that uses it"].click()
    write(page, "name", "read")
    write(page, "think", "5ms-10ms")
    select(window, "journey 1")
    write(page, "name", "buy")
    walked = send(qtbot, window)
    *_, created, read = logged(log)
    assert walked == [
        "✓ Set-up › POST /login 200",
        f"access_token = {created['token']}",
        "✓ buy › create 201",
        f"order_id = {read['path'].rpartition('/')[2]}",
        "✓ buy › read 200",
    ]

    before = len(logged(log))
    type_into(window, load__duration="200ms")
    headline = run_and_wait(qtbot, window).info.headline
    assert Counter((entry["route"], entry["status"]) for entry in logged(log)[before:]) == {
        ("/api/login", 200): 1,
        ("/api/search", 200): 15,
        ("/api/orders", 201): 5,
        ("/api/orders/{order}", 200): 5,
    }
    assert headline.requests == 25

    with answering(naming(tmp_path / "shop.toml")):
        choose(window, "Save scenario")
    choose(window, "Scenario page")
    page.replies.views.choose("TOML")
    until(qtbot, page.replies.toml.text.text)
    assert page.replies.toml.text.text() == (saved := (tmp_path / "shop.toml").read_text())
    assert tomllib.loads(saved)["journey"][0]["step"][0]["json"] == '{\n  "item": {{random 1 50}}\n}'
    assert tomllib.loads(saved)["journey"][0]["step"][1]["think"] == ["5ms", "10ms"]
    window.remember()
    secrets = [PASSWORD, *(entry["token"] for entry in logged(log) if entry["token"])]
    stored = b"".join(
        path.read_bytes() for path in (tmp_path / "shop.toml", *home.iterdir()) if path.is_file()
    )
    assert not [secret for secret in secrets if secret.encode() in stored]

    def give(dialog):
        dialog.findChild(QLineEdit).setText(PASSWORD)
        accept(dialog)

    choose(window, "New scenario")
    choose(window, "Run page")
    window.opener.open([tmp_path / "shop.toml"])
    assert window.page == "scenario" and window.scenario() == read_scenario(tmp_path / "shop.toml")
    select(window, "buy")
    with answering(give):
        assert send(qtbot, window)[-1] == "✓ buy › read 200"
    window.activateWindow()
    until(qtbot, window.isActiveWindow)
    select(window, "create")
    write(page, "url", "/orders?again")
    write(page, "json", '{"item": 99}')
    select(window, "buy")
    with answering():  # the password is still meant for this server
        assert send(qtbot, window)[-2:] == ["✗ buy › create 422", "– buy › read not sent"]
    assert form.title.text() == "Step 1 of buy" and "less_than_equal" in reply.text()
    assert page.replies.reason.text() == "A run would end the journey here: HTTP 422"
    assert form.require.editor.placeholderText().startswith("e.g. buy/create:p99")
    type_into(window, url=base_url.replace("127.0.0.1", "localhost") + "/orders")
    with answering(refuse):  # another host, so the password is asked for again
        window.url_bar.send.click()


def test_a_cookie_is_captured_by_keyboard_and_a_file_is_uploaded(qtbot, window, page, server, tmp_path):
    (tmp_path / "cat.png").write_bytes(b"\x89PNG")
    type_into(window, url=f"{server[0]}/login-form", request__form=f"user=demo\npassword={PASSWORD}")
    page.form.body_editor.mend.click()
    send(qtbot, window)
    page.replies.reply.setFocus()
    point_of(page.replies.reply, "set-cookie")
    key(Key.Key_Return)
    assert QApplication.focusWidget().text() == "Send it back as a cookie"
    key(Key.Key_Space)
    key(Key.Key_Space)
    keys("api/upload")
    page.form.show_key("request.form")
    page.form.body_editor.kind.choose("Form")
    with answering(naming(tmp_path / "cat.png")):
        page.form.body_editor.upload.click()
    page.form.body_editor.mend.click()
    assert send(qtbot, window)[-1] == "✓ POST /api/upload 200"
    assert '"name": "cat.png"' in page.replies.reply.text()


def test_a_login_among_other_requests_leaves_nothing_to_add(qtbot, window, page, server):
    login = Request(
        url=f"{server[0]}/login", method="POST", json=f'{{"user":"demo","password":"{PASSWORD}"}}'
    )
    window.set_scenario(Scenario(requests=(login, Request(url=f"{server[0]}/search?q=a"))))
    send(qtbot, window)
    bar, reply = page.replies.bar, page.replies.reply
    click_after(reply, '"access_token": ')
    bar.buttons["Send as Authorization header"].click()
    assert list(bar.buttons) == ["Undo"] and not bar.buttons["Undo"].hasFocus()
    until(qtbot, lambda: not reply.verticalScrollBar().maximum())


def test_the_tree_is_rearranged_by_keyboard_and_by_dragging(window, page, opened):
    before, tree = window.scenario(), page.items.list
    assert listed(page) == [
        "Defaults",
        "Set-up",
        "login",
        "Requests",
        "search",
        "Journeys",
        "buy",
        "create",
        "read",
    ]
    tree.setFocus()
    key(Key.Key_D, Modifier.ControlModifier)
    key(Key.Key_Up, Modifier.AltModifier)
    assert listed(page)[4:6] == ["search 2", "search"]
    assert (
        tree.currentIndex().data(Qt.ItemDataRole.AccessibleDescriptionRole).endswith("47.4% of the arrivals")
    )
    page.items.moving.aboutToShow.emit()
    next(each for each in page.items.moving.actions() if each.text() == "The journey buy").trigger()
    onto_create = tree.visualRect(tree.model().index(listed(page).index("create"), 0))
    tree.dropped.emit(*tree.drop_place(onto_create.topLeft() + QPoint(30, 2))[:2])
    assert listed(page)[-4:] == ["buy", "search 2", "create", "read"]
    key(Key.Key_Up)
    key(Key.Key_Up)  # over the heading
    assert window.url_bar.url.text() == "/search?q=a"
    key(Key.Key_Delete)
    assert "search" not in listed(page) and page.items.change.text() == "Removed search"
    for _ in range(5):
        key(Key.Key_Z, Modifier.ControlModifier)
    assert window.scenario() == before
    key(Key.Key_Insert)
    keys("new")
    assert listed(page)[4:6] == ["search", "GET /new"]


def test_the_url_bar_the_sidebar_and_the_page_agree(window, page, opened):
    bar, rows, side = window.url_bar, page.form.rows, window.form.rows
    assert window.form.page_link.text() == "Set-up, 1 request and 1 journey…"
    select(window, "create")
    assert (bar.item.text(), bar.method.currentText()) == (" buy › create", "POST")
    assert (bar.url.base, bar.url.text()) == ("http://127.0.0.1:9/api", "/orders")
    assert window.form.requests.list.currentItem().text().strip() == "› create"
    type_into(window, url="/carts", request__headers="A: b")
    write(page, "json", "[" + "1," * 10 + "1]")
    assert (page.form.address.url.text(), rows["request.headers"].editor.text()) == ("/carts", "A: b")
    assert side["request.json"].editor.text() == "[" + "1," * 10 + "1]"
    for kind, body in (("Text", "body"), ("Form", None), ("Text", "body"), ("JSON", "json")):
        page.form.body_editor.kind.choose(kind)
        step = window.scenario().journeys[0].steps[0]
        assert [name for name in ("json", "body", "form") if getattr(step, name)] == [body] * bool(body)
    select(window, "read")
    note = rows["request.headers"].note
    assert note.isVisible() and note.lines[0].text() == "Authorization: Bearer {{captured token}}"
    note.link.click()
    assert window.scenario().journeys[0].steps[1].explicit == ("headers",)
    select(window, "Defaults")
    type_into(window, url="localhost:9")
    assert side["defaults.base_url"].editor.text() == window.scenario().defaults.base_url == "localhost:9"
    select(window, "buy")
    assert (bar.url.text(), bar.url.placeholderText(), bar.url.isReadOnly()) == ("", "create  →  read", True)
    window.show_page("run")
    bar.item.click()
    assert window.page == "scenario"
    assert rows.keys() == {name for name in FIELDS if name.startswith(("request.", "journey."))}
    for kind in (QLineEdit, QComboBox, QPlainTextEdit, QAbstractButton, QAbstractItemView):
        for control in page.findChildren(kind):
            inner = isinstance(control.parent(), QComboBox | QLineEdit) or "qt_" in control.objectName()
            named = control.accessibleName() or (kind is QAbstractButton and control.text())
            assert inner or named or not control.isVisible(), control
    assert window.minimumSizeHint().width() <= 1280


def test_run_leads_to_the_item_the_field_and_the_character_at_fault(window, page, opened):
    select(window, "create")
    type_into(window, request__json='{"😀": {{counter}},\n"b": nope}')
    select(window, "login")
    window.show_page("run")
    window.url_bar.run.click()
    row = page.form.rows["request.json"]
    assert not window.jobs.busy and (window.page, page.form.title.text()) == ("scenario", "Step 1 of buy")
    assert row.editor.hasFocus() and row.reason.text().startswith("Line 2: a value belongs here")
    assert [mark.cursor.selectedText() for mark in row.editor.extraSelections()] == ["nope"]
    write(page, "json", "1")
    assert row.reason.isHidden() and not row.editor.extraSelections()
    write(page, "url", "/{{captured order}}")
    select(window, "search")
    window.url_bar.send.click()
    assert page.form.address.url.hasFocus() and "not captured by then" in page.form.address.reason.text()


def test_templates_are_completed_with_the_names_in_scope(window, page, opened, tmp_path):
    def offered(completer):
        return [
            each.words for each in completer.offered if each.words.startswith(("captured", "var", "data"))
        ]

    (tmp_path / "users.csv").write_text("id;name\n1;ann\n")
    select(window, "read")
    write(page, "data_file", str(tmp_path / "users.csv"))
    write(page, "headers", "X-Who: {{")
    row = page.form.rows["request.headers"]
    assert offered(row.completer) == ["captured order", "captured token", "data id", "data name", "var level"]
    keys("na")
    key(Key.Key_Tab)
    assert row.editor.text() == "X-Who: {{data name}}" and row.editor.hasFocus()
    select(window, "search")
    window.url_bar.url.setFocus()
    key(Key.Key_End)
    key(Key.Key_Space, Modifier.ControlModifier)
    assert offered(window.url_bar.address.completer) == ["captured token", "var level"]
    key(Key.Key_Down)
    key(Key.Key_Return)
    assert window.scenario().requests[0].url == "/search?q=a{{var level}}" and not window.jobs.busy
    keys("{{")
    key(Key.Key_Escape)
    assert not window.url_bar.address.completer.offered


def test_half_typed_secrets_stay_out_of_the_toml(qtbot, window, page, opened):
    select(window, "Defaults")
    type_into(window, url="http://me:hunter2")
    select(window, "login")
    type_into(window, request__json='{"password": "hunter2')
    page.replies.views.choose("TOML")
    until(qtbot, page.replies.toml.text.text)
    assert (
        "hunter2" not in page.replies.toml.text.text()
        and "http://me:{{secret" in page.replies.toml.text.text()
    )


def test_typing_in_a_thousand_requests_reads_none_of_them(qtbot, window, page, monkeypatch):
    window.set_scenario(Scenario(requests=tuple(Request(url=f"localhost:9/p{n}/x") for n in range(1000))))
    page.items.search.setText("get /p99/")
    assert listed(page)[3:-1] == ["GET /p0/x", "GET /p99/x"]
    select(window, "GET /p99/x")
    until(qtbot, lambda: not any(work.busy for work in window.shared.children() if hasattr(work, "busy")))
    read, data = [], type(window.draft.items).data
    monkeypatch.setattr(type(window.draft.items), "data", lambda tree: read.append(1) or data(tree))
    write(page, "weight", "heavy")
    assert not read
    until(qtbot, page.form.rows["request.weight"].reason.isVisible)


def test_an_imported_login_is_sent_without_the_token_that_it_is_to_get(
    qtbot, window, server, tmp_path, monkeypatch
):
    origin, description = server[0].removesuffix("/api"), tmp_path / "openapi.json"
    with urlopen(f"{origin}/openapi.json") as reply:
        description.write_bytes(reply.read())

    def pick(dialog):
        dialog.base_url.setText(origin)
        dialog.writes.click()
        dialog.accept()

    monkeypatch.setattr("loadlens.ui.dialogs.waiting._QUIET_MS", 10**6)
    window.show_page("run")
    with answering(pick):
        window.opener.open([description])
        until(qtbot, lambda: window.page == "scenario")
    tree = window.draft.items
    login, search = (
        next(each for each in tree.requests if tree.path(each).startswith(path))
        for path in ("/api/login", "/api/search")
    )
    assert (tree.title(login), tree.short_title(login)) == ("POST /api/login", "/api/login")
    window.shared.select(login)
    with answering():
        window.launcher.send_once()
        until(qtbot, lambda: login in window.once.replies)
    assert window.once.replies[login].exchange.status == 401  # the example's password is wrong
    window.shared.select(search)
    with answering(refuse):
        window.launcher.send_once()
