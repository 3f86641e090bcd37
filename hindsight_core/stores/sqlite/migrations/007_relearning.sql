-- The scopes whose lessons, procedures and summaries are yet to be derived again from their tasks.
CREATE TABLE outdated (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id)
);
INSERT INTO outdated SELECT DISTINCT user_id, agent_id FROM episodes WHERE kind IN ('task', 'practice');
