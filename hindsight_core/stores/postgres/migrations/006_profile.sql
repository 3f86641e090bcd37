-- Mirrors SQLite's 006_profile.sql, which explains the columns.

ALTER TABLE episodes ADD COLUMN answer text, ADD COLUMN role text, ADD COLUMN pinned bigint NOT NULL DEFAULT 0;
CREATE INDEX episodes_as_said ON episodes (user_id, agent_id, session_id, at, position) WHERE session_id IS NOT NULL;

CREATE TABLE profiles (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    token text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    unread bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO profiles SELECT DISTINCT user_id, agent_id, '', 0, 1 FROM episodes;

CREATE TABLE profile_statements (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    text text NOT NULL,
    kind text NOT NULL,
    confidence double precision NOT NULL,
    speaker text,
    session_id text COLLATE "C",
    at timestamptz NOT NULL,
    embedded_by bigint NOT NULL,
    vector bytea,
    PRIMARY KEY (user_id, agent_id, number)
);
CREATE INDEX profile_statements_by_id ON profile_statements (user_id, agent_id, id);
CREATE INDEX profile_statements_by_source ON profile_statements (user_id, agent_id, source);
CREATE INDEX profile_statements_by_embedder ON profile_statements (embedded_by);

CREATE TABLE profile_endings (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    digest bigint NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (user_id, agent_id, source, id)
);
