"""The service that `shop.py` starts: PORT or fd:N, the log's path, and how long a token lives (0 is for ever)."""

import asyncio
import hashlib
import itertools
import json
import os
import secrets
import socket
import sys
import time
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import RedirectResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

where, log_path, token_life_s = sys.argv[1], sys.argv[2], float(sys.argv[3])
log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
tokens, orders, order_numbers = {}, {}, itertools.count(1)


class Login(BaseModel):
    user: str = Field(examples=["demo"])
    password: str


class Order(BaseModel):
    item: int = Field(ge=1, le=50)


async def logged_in(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
):
    token = request.scope["token"] = bearer.credentials if bearer else request.cookies.get("session")
    if token not in tokens or 0 < token_life_s < time.monotonic() - tokens[token]:
        raise HTTPException(401, f"The token {token} has expired" if token else "Not authenticated")


def new_token(login, response):
    if (login.user, login.password) != ("demo", "correct-horse-9"):
        raise HTTPException(401, f"The password {login.password} is wrong")
    token = secrets.token_urlsafe(24)
    tokens[token] = time.monotonic()
    response.set_cookie("session", token)
    print("issued", token, file=sys.stderr, flush=True)  # as a careless server does
    return token


public, private = APIRouter(prefix="/api"), APIRouter(prefix="/api", dependencies=[Depends(logged_in)])


@public.post("/login")
async def log_in(login: Login, response: Response):
    return {"access_token": new_token(login, response), "token_type": "bearer"}


@public.post("/login-form")
async def log_in_with_a_form(login: Annotated[Login, Form()]):
    response = RedirectResponse("/api/search?q=welcome", 303)
    new_token(login, response)
    return response


@private.get("/search")
async def search(q: str):
    return {"query": q, "results": [{"item": 1, "name": "kettle"}]}


@private.post("/orders", status_code=201)
async def create_order(order: Order):
    name = f"order {next(order_numbers)}&{secrets.token_hex(4)}"  # must be encoded in a URL
    orders[name] = {"id": name, "item": order.item}
    return orders[name]


@private.get("/orders/{order}")
async def read_order(order: str):
    if order not in orders:
        raise HTTPException(404, "No such order")
    return orders[order]


@private.get("/events")
async def events(count: int = 3, first_ms: int = 150, gap_ms: int = 20):
    """With a count of 0 it never ends."""

    async def stream():
        yield ": hello\n\n"
        for number in range(count) if count else itertools.count():
            await asyncio.sleep((gap_ms if number else first_ms) / 1000)
            yield f'data: {{"n": {number}}}\n\n'

    return StreamingResponse(stream(), media_type="text/event-stream")


@private.post("/upload")
async def upload(file: UploadFile, title: Annotated[str, Form()] = ""):
    digest = hashlib.sha256(await file.read()).hexdigest()
    return {"title": title, "name": file.filename, "type": file.content_type, "sha256": digest}


api = FastAPI(title="Shop")
api.include_router(public)
api.include_router(private)


async def with_log(scope, receive, send):
    async def noting(message):
        if message["type"] == "http.response.start":
            entry = {key: scope.get(key) for key in ("method", "path", "token")}
            entry |= {
                "route": getattr(scope.get("route"), "path", ""),
                "query": scope["query_string"].decode(),
            }
            os.write(
                log, json.dumps(entry | {"status": message["status"], "pid": os.getpid()}).encode() + b"\n"
            )
        await send(message)

    await api(scope, receive, noting)


if where.startswith("fd:"):
    listener = socket.socket(fileno=int(where[3:]))
else:
    listener = socket.create_server(("127.0.0.1", int(where)), backlog=512)
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print("ready", flush=True)
config = uvicorn.Config(
    with_log, lifespan="off", access_log=False, timeout_keep_alive=600, timeout_graceful_shutdown=1
)
uvicorn.Server(config).run([listener])
