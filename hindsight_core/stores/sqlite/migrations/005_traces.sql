-- What each turn of an agent added to its model's requests.
CREATE TABLE traces (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL, -- the turn's
    session_id TEXT,
    at TEXT NOT NULL,
    query TEXT NOT NULL,
    additions TEXT NOT NULL, -- JSON
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX traces_by_session ON traces (user_id, agent_id, session_id, at);

-- How the request behind each of the model's answers was made. It holds no text.
CREATE TABLE trace_requests (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    answer TEXT NOT NULL, -- a hash of the conversation up to the answer
    trace_id TEXT NOT NULL,
    detail TEXT NOT NULL, -- JSON
    PRIMARY KEY (user_id, agent_id, answer)
) WITHOUT ROWID;
CREATE INDEX trace_requests_by_trace ON trace_requests (user_id, agent_id, trace_id);

-- The memories whose erasure erases a trace. One may be in a shared layer, and so quoted by many scopes.
CREATE TABLE trace_quotes (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    memory_id TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id, trace_id, memory_id)
) WITHOUT ROWID;
CREATE INDEX trace_quotes_by_memory ON trace_quotes (memory_id, user_id, agent_id);
