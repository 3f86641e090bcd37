-- Times here are seconds since 1970, so that one query can step from occasion to occasion on any back end.

-- What each task showed: an error, a fix, a tool that worked, an outcome.
CREATE TABLE evidence (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    episode_id TEXT NOT NULL,
    topic BIGINT NOT NULL, -- a hash of the kind and of what it is about
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    count BIGINT NOT NULL,
    detail TEXT NOT NULL, -- JSON
    inherited INTEGER NOT NULL, -- 1 where a best practice holds it for tasks that were purged
    PRIMARY KEY (user_id, agent_id, episode_id, topic, at)
) WITHOUT ROWID;
CREATE INDEX evidence_by_topic ON evidence (user_id, agent_id, topic, at);

-- A digest of each error's evidence, so that recall need not read it.
CREATE TABLE lessons (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL,
    tool TEXT NOT NULL,
    count BIGINT NOT NULL,
    standing BIGINT NOT NULL, -- when it was last seen, put forward for each occasion
    terms BLOB NOT NULL, -- little-endian uint32 hashes
    digest TEXT NOT NULL, -- JSON
    PRIMARY KEY (user_id, agent_id, id)
);
CREATE INDEX lessons_by_standing ON lessons (user_id, agent_id, standing);
CREATE INDEX lessons_by_agent ON lessons (agent_id, standing, id, user_id);

-- Which lessons a task's agent was shown.
CREATE TABLE showings (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    episode_id TEXT NOT NULL,
    lesson_id TEXT NOT NULL,
    before_step INTEGER NOT NULL,
    recurred INTEGER, -- NULL until the task has finished
    PRIMARY KEY (user_id, agent_id, episode_id, lesson_id)
) WITHOUT ROWID;

-- How an episode or a lesson has fared. It outlives rewrites of the memory that it is about.
CREATE TABLE tallies (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL,
    helpful BIGINT NOT NULL DEFAULT 0,
    harmful BIGINT NOT NULL DEFAULT 0,
    shown BIGINT NOT NULL DEFAULT 0,
    recurred BIGINT NOT NULL DEFAULT 0,
    forgotten_through BIGINT, -- errors up to this time no longer teach the lesson
    PRIMARY KEY (user_id, agent_id, id)
) WITHOUT ROWID;
