"""Keeps the server's planner on the right indexes.

Every index starts with the scope. A planner that expects a scope to hold one row, as it does of a table that has just
grown or where most users are new, finds them all equally good, and may read a whole scope to fetch one id. So:

- Tables with several indexes declare ten distinct users and one agent. A generic plan caps the share that this implies
  at that of the commonest value, and so provides for the largest scope.
- Sessions use generic plans, which also saves planning each time.
- A young table is analysed as soon as it has doubled, since autovacuum may be a minute away.
"""

SESSION_SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    # What would suit the largest scope alone.
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}

ANALYSE_DOUBLED_TABLES = b"""
DO $$
DECLARE
    doubled regclass;
BEGIN
    FOR doubled IN
        SELECT c.oid FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'agent_id'
        WHERE c.relnamespace = current_schema::regnamespace AND 'n_distinct=1' = ANY(a.attoptions)
            AND c.relpages < 500 AND pg_relation_size(c.oid) / 8192 > 2 * c.relpages + 1
    LOOP
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s', doubled);
    END LOOP;
END
$$
"""

# How many rows a process writes between two looks for such tables.
ROWS_BETWEEN_LOOKS = 200
