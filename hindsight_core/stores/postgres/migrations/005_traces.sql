-- Mirrors SQLite's 005_traces.sql, which explains the columns.

CREATE TABLE traces (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    session_id text COLLATE "C",
    at timestamptz NOT NULL,
    query text NOT NULL,
    additions json NOT NULL,
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX traces_by_session ON traces (user_id, agent_id, session_id, at);

CREATE TABLE trace_requests (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    answer text COLLATE "C" NOT NULL,
    trace_id text COLLATE "C" NOT NULL,
    detail json NOT NULL,
    PRIMARY KEY (user_id, agent_id, answer)
);
CREATE INDEX trace_requests_by_trace ON trace_requests (user_id, agent_id, trace_id);

CREATE TABLE trace_quotes (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    trace_id text COLLATE "C" NOT NULL,
    memory_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, agent_id, trace_id, memory_id)
);
CREATE INDEX trace_quotes_by_memory ON trace_quotes (memory_id, user_id, agent_id);
