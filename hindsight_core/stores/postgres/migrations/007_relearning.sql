-- Mirrors SQLite's 007_relearning.sql.

CREATE TABLE outdated (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO outdated SELECT DISTINCT user_id, agent_id FROM episodes WHERE kind IN ('task', 'practice');
