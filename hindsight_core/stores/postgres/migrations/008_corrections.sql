-- Mirrors SQLite's 008_corrections.sql, which explains the columns.

ALTER TABLE episodes ADD COLUMN expires_at timestamptz, ADD COLUMN entries json;
ALTER TABLE episodes ADD COLUMN updated_at timestamptz;
CREATE INDEX episodes_by_expiry ON episodes (user_id, agent_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX episodes_with_entries ON episodes (user_id, agent_id, kind) WHERE entries IS NOT NULL;

CREATE TABLE labels (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    value text COLLATE "C" NOT NULL,
    episode_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, agent_id, key, value, episode_id)
);
CREATE INDEX labels_by_episode ON labels (user_id, agent_id, episode_id, key, value);
ALTER TABLE labels ALTER user_id SET (n_distinct = 10), ALTER agent_id SET (n_distinct = 1);

CREATE TABLE unlabelled (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO unlabelled SELECT DISTINCT user_id, agent_id FROM episodes WHERE metadata <> '{}';

CREATE TABLE versions (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    replaced_at timestamptz NOT NULL,
    at timestamptz NOT NULL,
    text text NOT NULL,
    holder text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, agent_id, id, replaced_at)
);
CREATE INDEX versions_by_holder ON versions (user_id, agent_id, holder);

ALTER TABLE traces ADD COLUMN outlook json;
CREATE INDEX traces_by_time ON traces (user_id, agent_id, at);

-- search.sql makes them again, with more arguments.
DROP FUNCTION IF EXISTS search_candidates, search_matches;

INSERT INTO properties (name, value) VALUES ('migrated', to_json(now()));
