ALTER TABLE episodes ADD COLUMN expires_at TEXT;
ALTER TABLE episodes ADD COLUMN entries TEXT; -- JSON: the sentences that `update` made profile entries
ALTER TABLE episodes ADD COLUMN updated_at TEXT;
CREATE INDEX episodes_by_expiry ON episodes (user_id, agent_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX episodes_with_entries ON episodes (user_id, agent_id, kind) WHERE entries IS NOT NULL;

-- The episodes' metadata, as filters look it up. See recall/where.py.
CREATE TABLE labels (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    key BIGINT NOT NULL, -- hashed
    value TEXT NOT NULL,
    episode_id TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id, key, value, episode_id)
) WITHOUT ROWID;
CREATE INDEX labels_by_episode ON labels (user_id, agent_id, episode_id, key, value);

-- The scopes whose metadata was stored before there were labels.
CREATE TABLE unlabelled (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO unlabelled SELECT DISTINCT user_id, agent_id FROM episodes WHERE metadata <> '{}';

-- What a memory said before each update.
CREATE TABLE versions (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL,
    replaced_at TEXT NOT NULL,
    at TEXT NOT NULL,
    text TEXT NOT NULL,
    holder TEXT NOT NULL, -- for a profile entry, the episode that says it; or else the id again
    PRIMARY KEY (user_id, agent_id, id, replaced_at)
);
CREATE INDEX versions_by_holder ON versions (user_id, agent_id, holder);

ALTER TABLE traces ADD COLUMN outlook TEXT; -- JSON: scores, what was cut, and the traces in view. It holds no text.
CREATE INDEX traces_by_time ON traces (user_id, agent_id, at);

INSERT INTO properties (name, value) VALUES ('migrated', '"' || strftime('%Y-%m-%dT%H:%M:%S+00:00', 'now') || '"');
