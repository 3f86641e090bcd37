-- Mirrors SQLite's 002_conversations.sql, which explains the columns.

CREATE TABLE conversations (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    generation text NOT NULL,
    messages bigint NOT NULL,
    condensations bigint NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (user_id, agent_id, id)
);

CREATE TABLE conversation_records (
    user_id text COLLATE "C" NOT NULL,
    agent_id text COLLATE "C" NOT NULL,
    conversation_id text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (user_id, agent_id, conversation_id, kind, number)
);
