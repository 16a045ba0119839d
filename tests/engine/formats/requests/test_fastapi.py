"""What FastAPI describes, FastAPI accepts."""

import socket
import threading
import urllib.request
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from ipaddress import IPv4Address
from typing import Annotated, Literal
from uuid import UUID

from support.cli import loadlens, loadlens_json


def application():
    from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Path, Query, UploadFile
    from fastapi.security import APIKeyHeader, HTTPBearer
    from pydantic import BaseModel, Field, HttpUrl

    class Colour(StrEnum):
        red = "red"

    class Cat(BaseModel):
        kind: Literal["cat"]
        lives: Annotated[int, Field(gt=3, le=9, multiple_of=2)]

    class Dog(BaseModel):
        kind: Literal["dog"]

    class Tree(BaseModel):
        children: list["Tree"]
        parent: "Tree | None"

    class Order(BaseModel, extra="forbid"):
        sku: Annotated[str, Field(pattern=r"^[A-Z]{3}-\d{4}$")]
        note: Annotated[str, Field(min_length=12, max_length=14)]
        price: Annotated[Decimal, Field(gt=0, max_digits=5, decimal_places=2)]
        share: Annotated[float, Field(gt=0, lt=1)]
        tags: Annotated[set[str], Field(min_length=3)]
        pet: Annotated[Cat | Dog, Field(discriminator="kind")]
        point: tuple[int, float]
        counts: Annotated[dict[str, int], Field(min_length=1)]
        times: tuple[date, datetime, time, timedelta]
        places: tuple[HttpUrl, IPv4Address, UUID]
        tree: Tree
        colour: Colour = Colour.red

    def logged_in(bearer: Annotated[object, Depends(HTTPBearer())]):
        if bearer.credentials != "t0ken":
            raise HTTPException(401)

    app, login = FastAPI(title="Orders"), [Depends(logged_in)]

    @app.get("/health", dependencies=[Depends(APIKeyHeader(name="X-Key"))])
    async def health(x_tenant: Annotated[int, Header(ge=5)], theme: Annotated[Colour, Cookie()]): ...

    @app.get("/orders/{order}/{day}", dependencies=login)
    async def read(order: Annotated[int, Path(ge=1000)], day: date, q: str | None = None, limit: int = 5): ...

    @app.get("/search", dependencies=login)
    async def search(ids: Annotated[list[UUID], Query(min_length=2)], since: datetime, exact: bool): ...

    @app.post("/orders", dependencies=login, status_code=201)
    async def create(order: Order): ...

    @app.put("/form", dependencies=login)
    async def form(name: Annotated[str, Form()], age: Annotated[int, Form(ge=18)]): ...

    @app.post("/upload", dependencies=login)
    async def upload(file: UploadFile, more: list[UploadFile], title: Annotated[str, Form()]): ...

    @app.delete("/orders/{order}", dependencies=login, status_code=204)
    async def delete(order: UUID): ...

    return app


def test_every_operation_that_is_imported_gets_2xx(tmp_path):
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(application(), log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            description, out = tmp_path / "openapi.json", tmp_path / "orders.toml"
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{url}/openapi.json"
            ) as reply:
                description.write_bytes(reply.read())
            loadlens("import", description, "--base-url", url, "--writes", "--out", out)
            secrets = {
                "LOADLENS_SECRET_TOKEN": "t0ken",
                "LOADLENS_SECRET_X_KEY": "k",
                "LOADLENS_SECRET_THEME": "red",
            }
            summary = loadlens_json("run", out, "--requests", 14, env=secrets)
        finally:
            server.should_exit = True
            thread.join()
    assert summary["status_codes"] == {"200": 10, "201": 2, "204": 2}, summary["errors"]
