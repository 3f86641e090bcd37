ALTER TABLE episodes ADD COLUMN answer TEXT;
ALTER TABLE episodes ADD COLUMN role TEXT;
ALTER TABLE episodes ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX episodes_as_said ON episodes (user_id, agent_id, session_id, at, position) WHERE session_id IS NOT NULL;

-- A row for each scope that has a profile, or has episodes that are yet to be read for one.
CREATE TABLE profiles (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    token TEXT NOT NULL, -- random; renewed by any change but an added statement, so that caches are read afresh
    revision INTEGER NOT NULL, -- counts the statements added
    unread INTEGER NOT NULL, -- counts the writes whose episodes are yet to be read for statements
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO profiles SELECT DISTINCT user_id, agent_id, '', 0, 1 FROM episodes;

-- A row for each time that something was said.
CREATE TABLE profile_statements (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    number INTEGER NOT NULL, -- the revision that added it
    id TEXT NOT NULL, -- the entry's; equal for the same words
    source TEXT NOT NULL, -- the episode
    text TEXT NOT NULL,
    kind TEXT NOT NULL,
    confidence REAL NOT NULL,
    speaker TEXT,
    session_id TEXT,
    at TEXT NOT NULL,
    embedded_by INTEGER NOT NULL, -- a hash of the embedder, or 0
    vector BLOB, -- int8s
    PRIMARY KEY (user_id, agent_id, number)
);
CREATE INDEX profile_statements_by_id ON profile_statements (user_id, agent_id, id);
CREATE INDEX profile_statements_by_source ON profile_statements (user_id, agent_id, source);
CREATE INDEX profile_statements_by_embedder ON profile_statements (embedded_by);

-- The entries that a language model found to be ended by a later episode.
CREATE TABLE profile_endings (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    digest INTEGER NOT NULL, -- a hash of the source's words
    at TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id, source, id)
);
