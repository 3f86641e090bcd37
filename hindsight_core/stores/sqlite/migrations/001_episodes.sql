CREATE TABLE properties (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE episodes (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    at TEXT NOT NULL,
    ended_at TEXT,
    task_type TEXT,
    status TEXT,
    request TEXT,
    lesson TEXT,
    speaker TEXT,
    session_id TEXT,
    parent_id TEXT,
    metadata TEXT NOT NULL,
    recalled_at TEXT,
    archived_into TEXT,
    position INTEGER, -- among the turns of its session
    likeness INTEGER NOT NULL, -- equal for near-identical episodes
    owner TEXT, -- the process that runs the task
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX episodes_by_time ON episodes (user_id, agent_id, at, id);
CREATE INDEX episodes_by_session ON episodes (user_id, agent_id, session_id, position) WHERE session_id IS NOT NULL;
CREATE INDEX episodes_by_parent ON episodes (user_id, agent_id, parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_likeness ON episodes (user_id, agent_id, likeness, at)
    WHERE kind = 'task' AND archived_into IS NULL;
CREATE INDEX tasks_running ON episodes (user_id, agent_id, owner) WHERE status = 'running';

CREATE TABLE steps (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    episode_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    at TEXT NOT NULL,
    arguments TEXT NOT NULL,
    result TEXT NOT NULL,
    error TEXT,
    PRIMARY KEY (user_id, agent_id, episode_id, number)
);

-- The search index. A scope's number is never reused, so a process that cached an erased scope can tell.
CREATE TABLE search_scopes (
    scope INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0, -- counts the entries added and removed
    reload_before INTEGER NOT NULL DEFAULT 0, -- a cache older than this has missed tombstones
    UNIQUE (user_id, agent_id)
);

CREATE TABLE search_entries (
    key INTEGER PRIMARY KEY, -- scope << 36 | the revision that added it, so a scope's entries lie together
    scope INTEGER NOT NULL,
    id TEXT NOT NULL,
    traits BLOB NOT NULL, -- little-endian int64s
    terms BLOB NOT NULL, -- little-endian uint32 hashes
    vector BLOB, -- little-endian int16s, a unit vector times 32767
    UNIQUE (scope, id)
);
CREATE INDEX search_entries_pending ON search_entries (scope) WHERE vector IS NULL;

CREATE TABLE search_tombstones (
    key INTEGER PRIMARY KEY, -- scope << 36 | the revision that removed the entry
    entry INTEGER NOT NULL
);
