"""The service that docs/tuning.md tunes. screenshots.py copies it into a repository, and fixes it there."""

import asyncio
import time
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

TOKEN = "8f3a91c2d7e4"
app = FastAPI(title="Books")
rates = {"fetched_s": 0.0, "eur": 1.0}


class Login(BaseModel):
    user: str
    password: str


async def logged_in(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
    if given.credentials != TOKEN:
        raise HTTPException(401)


@app.post("/login")
async def log_in(login: Login) -> dict[str, str]:
    rates["fetched_s"] = time.monotonic()
    return {"access_token": TOKEN, "token_type": "bearer"}


@app.get("/books", dependencies=[Depends(logged_in)])
async def list_books() -> list[int]:
    await asyncio.sleep(0.008)
    return [1, 2, 3]


def fetch_rates() -> float:
    time.sleep(0.3)
    return 0.9


@app.get("/books/{id}/price", dependencies=[Depends(logged_in)])
async def price(id: int) -> float:
    if time.monotonic() - rates["fetched_s"] > 2:
        rates["fetched_s"] = time.monotonic()
        rates["eur"] = fetch_rates()
    await asyncio.sleep(0.01)
    return id * rates["eur"]


@app.post("/orders", dependencies=[Depends(logged_in)], status_code=201)
async def order() -> dict[str, int]:
    await asyncio.sleep(0.006)
    return {"id": 7}
