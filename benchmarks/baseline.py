"""The least that a pgvector app does, on GAM's HTTP stack and encoder. Speeds are ratios to it."""

import argparse
import asyncio
from contextlib import asynccontextmanager

import asyncpg
import uvicorn
from fastapi import FastAPI
from pgvector import HalfVector
from pgvector.asyncpg import register_vector
from pydantic import BaseModel

from app.config import load_settings
from app.providers.local import DEFAULT_MODEL, LocalEncoder

TOP_K = 20


class Note(BaseModel):
    owner_id: str
    text: str


async def _keep_session(_):
    """As in GAM, a connection goes back to the pool with no round trip."""


@asynccontextmanager
async def lifespan(app):
    settings = load_settings()
    app.state.encoder = await asyncio.to_thread(LocalEncoder, DEFAULT_MODEL, settings.cache_dir)
    url = settings.database_url.get_secret_value()
    async with asyncpg.create_pool(
        url, init=register_vector, reset=_keep_session
    ) as app.state.pool:
        await app.state.pool.execute(
            """
            DROP TABLE IF EXISTS baseline;
            CREATE TABLE baseline (id serial PRIMARY KEY, owner text, text text, vector halfvec);
            CREATE INDEX ON baseline (owner)
            """
        )
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/health")
async def health() -> bool:
    return True


@app.post("/load")
async def load(notes: list[Note]) -> int:
    encoded = await app.state.encoder.encode([note.text for note in notes])
    await app.state.pool.executemany(
        "INSERT INTO baseline (owner, text, vector) VALUES ($1, $2, $3)",
        [(n.owner_id, n.text, HalfVector(e.vector)) for n, e in zip(notes, encoded, strict=True)],
    )
    return len(notes)


@app.post("/write")
async def write(note: Note) -> int:
    return await app.state.pool.fetchval(
        "INSERT INTO baseline (owner, text) VALUES ($1, $2) RETURNING id", note.owner_id, note.text
    )


@app.post("/read")
async def read(query: Note) -> list[str]:
    encoded = await app.state.encoder.encode_query(query.text)
    rows = await app.state.pool.fetch(
        f"SELECT text FROM baseline WHERE owner = $1 ORDER BY vector <#> $2 LIMIT {TOP_K}",
        query.owner_id,
        HalfVector(encoded.vector),
    )
    return [text for (text,) in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    uvicorn.run(app, port=parser.parse_args().port, log_level="warning")
