-- Mirrors SQLite's 003_facts.sql, which explains the columns.

CREATE TABLE fact_scopes (
    token text COLLATE "C" PRIMARY KEY,
    user_id text COLLATE "C",
    agent_id text COLLATE "C",
    revision bigint NOT NULL,
    mirrored bigint NOT NULL,
    UNIQUE (user_id, agent_id)
);
CREATE INDEX fact_scopes_unmirrored ON fact_scopes (token) WHERE mirrored < revision;

CREATE TABLE facts (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    revision bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    subject text NOT NULL,
    relation text NOT NULL,
    object text NOT NULL,
    subject_key text COLLATE "C" NOT NULL,
    relation_key text COLLATE "C" NOT NULL,
    object_key text COLLATE "C" NOT NULL,
    topic_key text COLLATE "C",
    confidence double precision NOT NULL,
    stated_at bigint NOT NULL,
    holds_from bigint NOT NULL,
    holds_to bigint NOT NULL,
    periods json,
    embedded_by bigint NOT NULL,
    vector bytea,
    helpful bigint NOT NULL,
    harmful bigint NOT NULL,
    statements json NOT NULL,
    PRIMARY KEY (user_id, agent_id, number),
    UNIQUE (user_id, agent_id, id)
);
CREATE INDEX facts_by_subject ON facts (user_id, agent_id, subject_key, number, holds_from, holds_to, relation_key);
CREATE INDEX facts_by_object ON facts (user_id, agent_id, object_key, number, holds_from, holds_to);
CREATE INDEX facts_by_topic ON facts (user_id, agent_id, topic_key, number, holds_from, holds_to)
    WHERE topic_key IS NOT NULL;
CREATE INDEX facts_by_revision ON facts (user_id, agent_id, revision);
CREATE INDEX facts_by_embedder ON facts (embedded_by);

CREATE TABLE fact_terms (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    term bigint NOT NULL,
    subject bigint NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id, term, subject, number)
);

CREATE TABLE fact_sources (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id, source, number)
);

CREATE TABLE fact_tombstones (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id, revision)
);

CREATE TABLE fact_aliases (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    alias_key text COLLATE "C" NOT NULL,
    alias text NOT NULL,
    entity_key text COLLATE "C" NOT NULL,
    entity text NOT NULL,
    PRIMARY KEY (user_id, agent_id, alias_key)
);

CREATE TABLE fact_extractions (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    episode_id text COLLATE "C" NOT NULL,
    digest bigint NOT NULL,
    due_at timestamptz,
    attempts bigint NOT NULL,
    owner text,
    problem text,
    PRIMARY KEY (user_id, agent_id, episode_id)
);
CREATE INDEX fact_extractions_due ON fact_extractions (due_at) WHERE due_at IS NOT NULL;

-- See planning.py.
ALTER TABLE facts ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);
