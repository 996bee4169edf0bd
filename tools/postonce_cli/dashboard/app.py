"""The dashboard's routes. A form is answered with a redirect, so a reload asks for nothing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge
from werkzeug.utils import redirect
from werkzeug.wrappers import Request, Response

from postonce.errors import InputError
from postonce_cli.dashboard import actions, guard, notices, rendering
from postonce_cli.dashboard.notices import Outcome
from postonce_cli.dashboard.once import Once
from postonce_cli.dashboard.pages import accounts, articles, calendar, note, overview
from postonce_cli.dashboard.pictures import Pictures
from postonce_cli.dashboard.view import View
from postonce_client.catalogue import Catalogue
from postonce_client.client import Client
from postonce_client.errors import Failure, SignedOut
from postonce_client.explaining import explained

MAX_FORM_BYTES = 2 * 2**20
_FILES = {"style.css": "text/css", "icon.svg": "image/svg+xml", "no-image.svg": "image/svg+xml"}
_PAGES = ("articles", "article", "effect", "calendar", "accounts", "note")


class App:
    def __init__(self, client: Client, port: int) -> None:
        self._guard = guard.Guard(port)
        self.root = self._guard.root
        self._client = client
        self._catalogue = Catalogue(client)
        self._outcomes = Once[Outcome]()
        self._drafts = note.Drafts()
        self._pictures = Pictures(client, self._drafts.file)

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        with Request(environ) as request:
            request.max_content_length = request.max_form_memory_size = MAX_FORM_BYTES
            response = self._guard.refusal(request) or self._answer(request)
        response.headers.update(guard.HEADERS)
        return response(environ, start)

    def _answer(self, request: Request) -> Response:
        try:
            return self._route(request)
        except RequestEntityTooLarge:
            most = f"{(request.max_content_length or 0) // 2**20} MiB"
            return self._error_page(f"The form is larger than {most}. Nothing was done.", 413)
        except HTTPException as error:
            return self._error_page(error.description or error.name, error.code or 400)
        except Exception as error:
            plain = explained(error)
            if isinstance(plain, SignedOut):
                self._client.home.forget_sign_in()
                return self._error_page(str(plain), 503, signed_out=True)
            known = isinstance(plain, InputError | Failure)
            return self._error_page(str(plain) if known else f"Unexpected {error!r}", 502)

    def _route(self, request: Request) -> Response:
        path = request.path.removeprefix(self.root)
        match "GET" if request.method == "HEAD" else request.method, path:
            case "GET", _ if path in _FILES:
                return _file(path)
            case "GET", "image":
                return self._pictures.response(request.args["name"]) or _file("no-image.svg")
            case "GET", _ if path in ("", *_PAGES):
                return self._show(request, path)
            case "POST", "decide" | "steer":
                act = actions.decide if path == "decide" else actions.steer
                notice = self._once(request, lambda: act(self._view(), request.form))
                page, _, query = request.form.get("back", "").partition("?")
                return self._see(page, **dict(parse_qsl(query)) | {"notice": notice})
            case "POST", "note":
                request.max_content_length = note.MAX_UPLOAD_BYTES
                return self._write_note(request)
        raise NotFound("There is no such page.")

    def _show(self, request: Request, page: str) -> Response:
        view, asked = self._view(), request.args
        to, skipped = asked.get("to") or None, asked.get("from", 0, type=int)
        match page:
            case "articles":
                search, start = asked.get("q", ""), asked.get("from", "")
                variables = articles.articles(view, self._catalogue, search, to, start)
            case "article":
                variables = articles.article(view, asked["id"])
            case "effect":
                variables = articles.effect(view, asked["key"])
            case "calendar":
                day, opened = asked.get("day", ""), asked.get("open")
                variables = calendar.calendar(view, self._catalogue, day, to, opened, skipped)
            case "accounts":
                variables = accounts.accounts(view)
            case "note":
                name = asked.get("draft", "")
                variables = note.note(view, name, self._drafts.get(name))
            case _:
                variables = overview.overview(view, self._catalogue, skipped)
        outcome = self._outcomes.result(asked.get("notice", ""))
        place = {name: value for name, value in asked.items() if name not in ("notice", "open")}
        return self._page(
            page or "overview",
            **variables,
            view=view,
            back=rendering.address(page, **place),
            notice=outcome and notices.about(view, outcome),
            picture_name=self._pictures.name,
        )

    def _write_note(self, request: Request) -> Response:
        form = request.form
        shown = self._drafts.get(form.get("draft", ""))
        draft = note.edited(shown, form, request.files)
        if "send" not in form:
            return self._see("note", draft=self._drafts.keep(draft))
        try:
            view = self._view()
            notice = self._once(request, lambda: note.send(view, shown, draft, form.getlist("to")))
        except (InputError, Failure) as error:
            kept = replace(draft, problem=draft.problem + actions.worded(error))
            return self._see("note", draft=self._drafts.keep(kept))
        outcome = self._outcomes.result(notice)
        return self._see("article", id=outcome and outcome.article, notice=notice)

    def _once(self, request: Request, action: Callable[[], Outcome]) -> str:
        """Carry out the form unless that has been done, and return the name of its outcome."""
        name = sha256(repr(list(request.form.lists())).encode()).hexdigest()[:16]
        self._outcomes.run(name, action)
        return name

    def _view(self) -> View:
        return View(self._client, self._pictures.previews())

    def _see(self, page: str, /, **query: object) -> Response:
        known = page if page in _PAGES else ""
        return redirect(self.root + rendering.address(known, **query), 303)

    def _error_page(self, message: str, status: int, *, signed_out: bool = False) -> Response:
        response = self._page("error", message=message, signed_out=signed_out)
        response.status_code = status
        return response

    def _page(self, page: str, /, **variables: Any) -> Response:
        html = rendering.render(page, root=self.root, stack=self._client.home.name, **variables)
        return Response(html, mimetype="text/html")


def _file(name: str) -> Response:
    return Response((files(__package__) / "templates" / name).read_bytes(), mimetype=_FILES[name])
