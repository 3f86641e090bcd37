CREATE TABLE conversations (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    id TEXT NOT NULL,
    generation TEXT NOT NULL, -- differs once the log has been erased or replaced
    messages INTEGER NOT NULL,
    condensations INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    PRIMARY KEY (user_id, agent_id, id)
);

CREATE TABLE conversation_records (
    user_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    kind TEXT NOT NULL, -- 'message' or 'condensation'
    number INTEGER NOT NULL, -- from 0, among the conversation's records of that kind
    body TEXT NOT NULL, -- JSON, kept as text so that it comes back exactly as it was written
    PRIMARY KEY (user_id, agent_id, conversation_id, kind, number)
);
