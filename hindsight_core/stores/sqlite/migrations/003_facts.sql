-- A row for each scope that has held facts. An erased scope loses its ids, and waits for Neo4j to erase it too.
CREATE TABLE fact_scopes (
    token TEXT PRIMARY KEY, -- random; the scope's name in Neo4j and in caches
    user_id TEXT,
    agent_id TEXT,
    revision INTEGER NOT NULL, -- counts the facts written and deleted
    mirrored INTEGER NOT NULL, -- the revision that Neo4j was last seen to have
    UNIQUE (user_id, agent_id)
);
CREATE INDEX fact_scopes_unmirrored ON fact_scopes (token) WHERE mirrored < revision;

-- The names, the feedback and the statements are the record. The other columns are worked out from them.
CREATE TABLE facts (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    number INTEGER NOT NULL, -- the revision that added it
    revision INTEGER NOT NULL, -- the revision that last changed it
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    relation TEXT NOT NULL,
    object TEXT NOT NULL,
    subject_key TEXT NOT NULL, -- folded, with aliases resolved
    relation_key TEXT NOT NULL,
    object_key TEXT NOT NULL,
    topic_key TEXT, -- "friday night" for the subject "Friday night failures"
    confidence REAL NOT NULL,
    stated_at INTEGER NOT NULL, -- microseconds since 1970, as are the next three
    holds_from INTEGER NOT NULL,
    holds_to INTEGER NOT NULL,
    periods TEXT, -- JSON pairs, if it held more than once between those two
    embedded_by INTEGER NOT NULL, -- a hash of the embedder, or 0
    vector BLOB, -- int8s: the whole fact's, then its relation's
    helpful INTEGER NOT NULL,
    harmful INTEGER NOT NULL,
    statements TEXT NOT NULL, -- JSON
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
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    term INTEGER NOT NULL, -- hashed, as is the subject's key
    subject INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (user_id, agent_id, term, subject, number)
) WITHOUT ROWID;

CREATE TABLE fact_sources (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    source TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (user_id, agent_id, source, number)
) WITHOUT ROWID;

CREATE TABLE fact_tombstones (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (user_id, agent_id, revision)
) WITHOUT ROWID;

CREATE TABLE fact_aliases (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    alias_key TEXT NOT NULL,
    alias TEXT NOT NULL,
    entity_key TEXT NOT NULL, -- never itself an alias
    entity TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id, alias_key)
);

-- The queue of episodes to extract facts from, and what came of each.
CREATE TABLE fact_extractions (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    episode_id TEXT NOT NULL,
    digest INTEGER NOT NULL, -- of the text to extract from
    due_at TEXT, -- NULL once the extractor has answered
    attempts INTEGER NOT NULL,
    owner TEXT, -- the process that is at it
    problem TEXT,
    PRIMARY KEY (user_id, agent_id, episode_id)
);
CREATE INDEX fact_extractions_due ON fact_extractions (due_at) WHERE due_at IS NOT NULL;
