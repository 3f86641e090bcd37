-- The tables mirror SQLite's. Keys are compared as bytes, as they are there, and lead with the scope.
-- Metadata is JSONB, for users to query. What a model will read again is JSON, which keeps the order of keys.

CREATE TABLE hindsight_format (version integer PRIMARY KEY);
INSERT INTO hindsight_format VALUES (0);

CREATE TABLE properties (
    name text COLLATE "C" PRIMARY KEY,
    value json NOT NULL
);

CREATE TABLE episodes (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    at timestamptz NOT NULL,
    ended_at timestamptz,
    task_type text COLLATE "C",
    status text,
    request text,
    lesson text,
    speaker text,
    session_id text COLLATE "C",
    parent_id text COLLATE "C",
    metadata jsonb NOT NULL,
    recalled_at timestamptz,
    archived_into text COLLATE "C",
    position bigint, -- among the turns of its session
    likeness bigint NOT NULL, -- equal for near-identical episodes
    owner text, -- the process that runs the task
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX episodes_by_time ON episodes (user_id, agent_id, at, id);
CREATE INDEX episodes_by_session ON episodes (user_id, agent_id, session_id, position) WHERE session_id IS NOT NULL;
CREATE INDEX episodes_by_parent ON episodes (user_id, agent_id, parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_likeness ON episodes (user_id, agent_id, likeness, at)
    WHERE kind = 'task' AND archived_into IS NULL;
CREATE INDEX tasks_running ON episodes (user_id, agent_id, owner) WHERE status = 'running';

CREATE TABLE steps (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    episode_id text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    at timestamptz NOT NULL,
    arguments json NOT NULL,
    result json NOT NULL,
    error text,
    PRIMARY KEY (user_id, agent_id, episode_id, number)
);

-- The search index.
CREATE TABLE search_scopes (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    entries bigint NOT NULL,
    written bigint NOT NULL, -- the next entry's serial
    total_length bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);

CREATE TABLE search_entries (
    serial bigint NOT NULL, -- the order of writing
    at bigint NOT NULL, -- this and the next five repeat the traits that searches filter on
    about_from bigint NOT NULL,
    about_to bigint NOT NULL,
    place bigint NOT NULL,
    task_type bigint NOT NULL,
    likeness bigint NOT NULL,
    in_graph boolean NOT NULL, -- the HNSW index, made once the embedder's dimension is known
    vector halfvec,
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    traits bytea NOT NULL, -- little-endian int64s
    terms bytea NOT NULL, -- for each, a little-endian uint32 hash and a byte for its count
    PRIMARY KEY (user_id, agent_id, serial),
    UNIQUE (user_id, agent_id, id)
);
-- Kept in the row wherever it fits, since an exact scan reads every one.
ALTER TABLE search_entries ALTER vector SET STORAGE MAIN;
CREATE INDEX search_entries_pending ON search_entries (user_id, agent_id, serial) WHERE vector IS NULL;
CREATE INDEX search_entries_by_time ON search_entries (user_id, agent_id, at);
CREATE INDEX search_entries_by_period ON search_entries (user_id, agent_id, about_to) WHERE about_from < about_to;
CREATE INDEX search_entries_by_place ON search_entries (user_id, agent_id, place) WHERE place <> 0;
CREATE INDEX search_entries_outside_graph ON search_entries (user_id, agent_id) WHERE NOT in_graph;

-- Which entries hold a term, a row for each block of 1,024 serials. Postgres's own text search has no BM25.
CREATE TABLE search_postings (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    term bigint NOT NULL,
    block bigint NOT NULL,
    postings integer[] NOT NULL, -- 10 bits of place in the block, 13 of the entry's length, 8 of the term's count
    PRIMARY KEY (user_id, agent_id, term, block)
) WITH (fillfactor = 85);
ALTER TABLE search_postings ALTER postings SET STORAGE PLAIN;

-- See planning.py.
ALTER TABLE episodes ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);
ALTER TABLE search_entries ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);
