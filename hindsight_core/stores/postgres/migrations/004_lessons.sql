-- Mirrors SQLite's 004_lessons.sql, which explains the columns.

CREATE TABLE evidence (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    episode_id text COLLATE "C" NOT NULL,
    topic bigint NOT NULL,
    at bigint NOT NULL,
    kind text COLLATE "C" NOT NULL,
    count bigint NOT NULL,
    detail json NOT NULL,
    inherited bigint NOT NULL,
    PRIMARY KEY (user_id, agent_id, episode_id, topic, at)
);
CREATE INDEX evidence_by_topic ON evidence (user_id, agent_id, topic, at);

CREATE TABLE lessons (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    tool text COLLATE "C" NOT NULL,
    count bigint NOT NULL,
    standing bigint NOT NULL,
    terms bytea NOT NULL,
    digest json NOT NULL,
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX lessons_by_standing ON lessons (user_id, agent_id, standing);
CREATE INDEX lessons_by_agent ON lessons (agent_id, standing, id, user_id);

CREATE TABLE showings (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    episode_id text COLLATE "C" NOT NULL,
    lesson_id text COLLATE "C" NOT NULL,
    before_step bigint NOT NULL,
    recurred bigint,
    PRIMARY KEY (user_id, agent_id, episode_id, lesson_id)
);

CREATE TABLE tallies (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    helpful bigint NOT NULL DEFAULT 0,
    harmful bigint NOT NULL DEFAULT 0,
    shown bigint NOT NULL DEFAULT 0,
    recurred bigint NOT NULL DEFAULT 0,
    forgotten_through bigint,
    PRIMARY KEY (user_id, agent_id, id)
);

-- See planning.py.
ALTER TABLE evidence ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);
ALTER TABLE lessons ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);
