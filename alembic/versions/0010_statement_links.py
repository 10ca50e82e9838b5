"""Statements are judged in their conversation and linked, and a person can pin or remove one."""

from alembic import op

revision = "0010"
down_revision = "0009"

# Statements are derived, and every page is read again for them.
SCHEMA = """
TRUNCATE statements;
DROP INDEX statements_that_change;
ALTER TABLE statements DROP CONSTRAINT statements_pkey;
ALTER TABLE statements RENAME matter TO topic;
ALTER TABLE statements
    DROP is_change,
    ADD id uuid NOT NULL,
    ADD question text,
    ADD earlier text,
    ADD sources integer[] NOT NULL,
    ADD subject text[] NOT NULL,
    ADD previous_page integer,
    ADD message integer NOT NULL,
    ADD kind text COLLATE "C" NOT NULL,
    ADD change real NOT NULL,
    ADD retraction real NOT NULL,
    ADD until timestamptz,
    ADD compared uuid[] NOT NULL,
    ADD replaces uuid[] NOT NULL;
ALTER TABLE statements ADD PRIMARY KEY (owner, id);
-- These two conditions always hold, and keep each index to the queries that name its key.
CREATE INDEX statements_by_passage ON statements (owner, passage) WHERE passage IS NOT NULL;
CREATE INDEX statements_by_gist ON statements (owner, md5(gist), said_at)
    WHERE md5(gist) IS NOT NULL;
CREATE INDEX statements_by_time ON statements (owner, said_at) WHERE NOT is_echo;
CREATE INDEX statements_that_quote ON statements (owner, page) WHERE sources <> '{}';
CREATE INDEX statements_that_forget ON statements (owner, said_at) WHERE kind = 'forget';

CREATE TABLE statement_links (
    owner uuid NOT NULL,
    earlier uuid NOT NULL,
    later uuid NOT NULL,
    effect text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, earlier, later),
    FOREIGN KEY (owner, earlier) REFERENCES statements ON DELETE CASCADE,
    FOREIGN KEY (owner, later) REFERENCES statements ON DELETE CASCADE
);
ALTER TABLE statement_links ALTER owner SET (n_distinct = 1);
CREATE INDEX statement_links_by_later ON statement_links (owner, later);

-- By words of the page, whether a person pinned them to the profile or removed them.
ALTER TABLE pages ADD profile_choices jsonb;
CREATE INDEX pages_with_choices ON pages (owner, said_at) WHERE profile_choices IS NOT NULL;

-- Whether the turn before it was forgotten.
ALTER TABLE pages ADD follows_gap boolean NOT NULL DEFAULT false;

-- The statements that an LLM found in the page. NULL leaves that to the judge.
ALTER TABLE pages ADD marks json;
UPDATE pages SET marks = (SELECT json_agg(json_build_object('text', x)) FROM unnest(marked) AS x)
WHERE marked <> '{}';
ALTER TABLE pages DROP marked
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
