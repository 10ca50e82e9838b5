"""A page becomes a kind and its messages, and what rode in other columns gets its own."""

from alembic import op

revision = "0004"
down_revision = "0003"

SCHEMA = """
ALTER TABLE pages
    ADD kind text NOT NULL DEFAULT 'turn',
    ADD title text,
    ADD section text[] NOT NULL DEFAULT '{}',
    ADD messages json,
    -- In lower case, for the filter.
    ADD speakers text[] NOT NULL DEFAULT '{}',
    -- In seconds.
    ADD utc_offset integer NOT NULL DEFAULT 0,
    ADD context text,
    ADD in_profile boolean,
    ADD key_part integer NOT NULL DEFAULT 0,
    ADD mark text COLLATE "C",
    -- A page keeps its number when its passages are made again, and they get new ones.
    ADD first_passage integer,
    ADD analyser smallint NOT NULL DEFAULT 1;

UPDATE pages SET (mark, idempotency_key, fingerprint, context, metadata, messages) = (
    SELECT CASE WHEN retained THEN idempotency_key END,
           CASE WHEN NOT retained THEN idempotency_key END,
           CASE WHEN NOT retained THEN fingerprint END,
           CASE WHEN has_context THEN metadata ->> 'retain_context' END,
           CASE WHEN has_context THEN (
               SELECT coalesce(json_object_agg(key, value), '{}') FROM json_each(metadata)
               WHERE key <> 'retain_context'
           ) ELSE metadata END,
           (
               SELECT coalesce(json_agg(message ORDER BY place), '[]') FROM (
                   SELECT 0, json_build_object('role', 'user', 'text', user_message)
                   WHERE user_message <> ''
                   UNION ALL
                   SELECT place, CASE
                       WHEN call ->> 'tool_name' IN ('system', 'heading', 'tool')
                            AND call ->> 'arguments' IS NULL
                            AND json_typeof(call -> 'result') = 'string' AND call ->> 'result' <> ''
                       THEN json_build_object('role', call -> 'tool_name', 'text', call -> 'result')
                       ELSE json_build_object(
                           'role', 'assistant', 'tool_calls', json_build_array(call)
                       )
                   END
                   FROM json_array_elements(tool_calls) WITH ORDINALITY AS calls (call, place)
                   WHERE retained
                   UNION ALL
                   SELECT 2147483647, json_build_object(
                       'role', 'assistant', 'text', assistant_message,
                       'tool_calls', CASE WHEN retained THEN '[]' ELSE tool_calls END
                   )
                   WHERE assistant_message <> ''
                      OR NOT retained AND json_array_length(tool_calls) > 0
               ) AS said (place, message)
           )
    FROM (
        SELECT coalesce(
                   idempotency_key ~ '^(retained(.[0-9a-f]*){6}|heading.[0-9a-f]{24}.[0-9a-f]*)$'
                   AND length(idempotency_key) > 32, false
               ),
               json_typeof(metadata -> 'retain_context') = 'string'
                   AND metadata ->> 'retain_context' <> ''
    ) AS page (retained, has_context)
),
    first_passage = number,
    -- A dropped column's bytes would stay in each row.
    user_message = '', assistant_message = '', tool_calls = '[]';

ALTER TABLE pages
    DROP user_message, DROP assistant_message, DROP tool_calls,
    ALTER messages SET NOT NULL, ALTER first_passage SET NOT NULL;

DROP INDEX pages_by_key;
CREATE UNIQUE INDEX pages_by_key ON pages (owner, idempotency_key, key_part)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX pages_by_mark ON pages (owner, mark) WHERE mark IS NOT NULL;
CREATE INDEX pages_by_analyser ON pages (analyser) WHERE analyser IS NOT NULL;

ALTER TABLE keyword_texts RENAME role TO part;
ALTER TABLE passages RENAME role TO part;
ALTER TABLE passages ADD label text NOT NULL DEFAULT '';
UPDATE passages SET label = (ARRAY['User', 'Assistant', 'Tool calls'])[part]
WHERE part BETWEEN 1 AND 3
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
