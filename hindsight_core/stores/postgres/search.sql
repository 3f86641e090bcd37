-- The search index's functions. They are replaced after every migration, so a change here needs a new one.
-- `OFFSET 0` keeps a subquery as it is written, on the index that it was written for.

-- What the HNSW graph is built on. It holds 4,000 dimensions at most; candidates are scored on all of them.
CREATE OR REPLACE FUNCTION search_graph_key(operand text, dimension bigint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN dimension <= 4000 THEN format('%s::halfvec(%s)', operand, dimension)
        ELSE format('subvector(%s, 1, 4000)::halfvec(4000)', operand)
    END
$$;

CREATE OR REPLACE FUNCTION search_make_graph(dimension bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    graph regclass;
BEGIN
    -- Not by name, which changes when the table is partitioned.
    FOR graph IN
        SELECT i.indexrelid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am a ON a.oid = c.relam
        WHERE i.indrelid = 'search_entries'::regclass AND a.amname = 'hnsw'
    LOOP
        EXECUTE format('DROP INDEX %s', graph);
    END LOOP;
    -- Rows that this transaction has changed are indexed in their old form too, hence the test of their size.
    EXECUTE format(
        'CREATE INDEX search_entries_graph ON search_entries USING hnsw ((%s) halfvec_ip_ops) '
        'WHERE in_graph AND vector_dims(vector) = %s',
        search_graph_key('vector', dimension), dimension
    );
END
$$;

CREATE OR REPLACE FUNCTION search_unpost(who text, agent text, word bigint, part bigint, gone integer[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM search_postings
    WHERE user_id = who AND agent_id = agent AND term = word AND block = part
        AND cardinality(postings) = cardinality(gone);
    UPDATE search_postings SET postings = ARRAY(SELECT unnest(postings) EXCEPT SELECT unnest(gone))
    WHERE user_id = who AND agent_id = agent AND term = word AND block = part;
END
$$;

-- A probe's filters. The planner inlines this.
CREATE OR REPLACE FUNCTION search_passes(task_type bigint, likeness bigint, wanted_type bigint, skipped bigint[])
RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (wanted_type = 0 OR task_type = 0 OR task_type = wanted_type) AND likeness <> ALL(skipped)
$$;

-- Serials that very likely include the `pool` nearest, or null if the graph did not yield enough.
-- The graph is shared, and filters apply after it. So the walk goes on until enough entries have passed, or until
-- it has cost about as much as an exact scan of all `entries` would.
CREATE OR REPLACE FUNCTION search_walk(
    who text, agent text, among bigint[], entries bigint, probe halfvec, pool bigint,
    wanted_type bigint, skipped bigint[]
) RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET enable_sort = off AS $$
DECLARE
    dimension integer := vector_dims(probe);
    shortlist bigint[];
BEGIN
    PERFORM set_config('hnsw.iterative_scan', 'relaxed_order', true),
        set_config('hnsw.ef_search', least(3 * pool, 1000)::text, true),
        set_config('hnsw.max_scan_tuples', greatest(entries / 4, 1)::text, true),
        set_config('hnsw.scan_mem_multiplier', '8', true);
    EXECUTE format(
        'SELECT ARRAY(SELECT serial FROM search_entries WHERE in_graph AND vector_dims(vector) = %s '
        'AND user_id = $1 AND agent_id = $2 AND ($3 IS NULL OR serial = ANY($3)) '
        'AND search_passes(task_type, likeness, $4, $5) ORDER BY %s <#> %s LIMIT $7)',
        dimension, search_graph_key('vector', dimension), search_graph_key('$6', dimension)
    ) INTO shortlist USING who, agent, among, wanted_type, skipped, probe, 2 * pool;
    IF cardinality(shortlist) < 2 * pool THEN
        RETURN NULL;
    END IF;
    RETURN shortlist || ARRAY(
        SELECT serial FROM search_entries
        WHERE user_id = who AND agent_id = agent AND NOT in_graph
            AND (among IS NULL OR serial IN (SELECT unnest(among)))
            AND search_passes(task_type, likeness, wanted_type, skipped)
    );
END
$$;

-- The serials of the best entries by cosine, best first, among those listed or with null among all.
-- Vectors of another size than the probe's mean that another process is re-embedding the store.
CREATE OR REPLACE FUNCTION search_nearest(
    who text, agent text, among bigint[], entries bigint, probe halfvec, pool bigint,
    wanted_type bigint, skipped bigint[], exact_up_to bigint
) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    dimension integer := vector_dims(probe);
BEGIN
    IF entries > exact_up_to THEN
        among := coalesce(search_walk(who, agent, among, entries, probe, pool, wanted_type, skipped), among);
    END IF;
    IF among IS NOT NULL THEN
        RETURN ARRAY(
            SELECT serial FROM search_entries
            WHERE user_id = who AND agent_id = agent AND serial = ANY(among) AND vector_dims(vector) = dimension
            ORDER BY vector <#> probe, serial DESC LIMIT pool
        );
    END IF;
    RETURN ARRAY(
        SELECT serial FROM search_entries
        WHERE user_id = who AND agent_id = agent AND vector_dims(vector) = dimension
            AND search_passes(task_type, likeness, wanted_type, skipped)
        ORDER BY vector <#> probe, serial DESC LIMIT pool
    );
END
$$;

-- The serials of the entries that were written in or speak of any of the periods, the latest first.
CREATE OR REPLACE FUNCTION search_timely(
    who text, agent text, starts bigint[], ends bigint[], wanted_type bigint, skipped bigint[]
) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT serial FROM unnest(starts, ends) AS period (since, until), LATERAL (
            SELECT serial, task_type, likeness FROM search_entries
            WHERE user_id = who AND agent_id = agent AND at >= since AND at < until
            UNION ALL
            SELECT serial, task_type, likeness FROM search_entries
            WHERE user_id = who AND agent_id = agent AND about_from < about_to
                AND about_to > since AND about_from < until
            OFFSET 0
        ) AS inside
        WHERE search_passes(task_type, likeness, wanted_type, skipped) ORDER BY serial DESC
    );
END
$$;

-- The serials of the entries that hold any of the words, best by BM25 first. A null `most` lists them all.
CREATE OR REPLACE FUNCTION search_matches(
    who text, agent text, entries bigint, mean_length float8, words bigint[], holders bigint[],
    k1 float8, b float8, among bigint[], most bigint
) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    base float8 := k1 * (1 - b);
    per_term float8 := k1 * b / mean_length;
BEGIN
    RETURN ARRAY(
        SELECT first + (posting >> 21) AS serial
        FROM (
            SELECT p.block * 1024 AS first, chosen.rarity, unnest(p.postings) AS posting
            FROM (
                SELECT word, held, ln(1 + (entries - held + 0.5::float8) / (held + 0.5::float8)) AS rarity,
                    sum(held) OVER (ORDER BY held, number) AS spent
                FROM unnest(words, holders) WITH ORDINALITY AS asked (word, held, number) WHERE held > 0
            ) AS chosen,
            LATERAL (
                SELECT block, postings FROM search_postings
                WHERE user_id = who AND agent_id = agent AND term = chosen.word OFFSET 0
            ) AS p
            -- Only the rarest words: in a large scope the commonest cost the most and tell the least.
            WHERE chosen.spent <= greatest(20000, entries / 10, chosen.held)
        ) AS postings
        WHERE among IS NULL OR first + (posting >> 21) IN (SELECT unnest(among))
        GROUP BY 1
        ORDER BY sum(rarity * (posting & 255) / ((posting & 255) + base + (posting >> 8 & 8191) * per_term)) DESC,
            1 DESC
        LIMIT most
    );
END
$$;

-- Answers a probe (see model/search.py) with a row for each scope that has entries, from one snapshot.
CREATE OR REPLACE FUNCTION search_candidates(
    users text[], agents text[], probe halfvec, words bigint[], pool bigint,
    wanted_type bigint, skipped bigint[], starts bigint[], ends bigint[],
    k1 float8, b float8, reach bigint, exact_up_to bigint, listed jsonb
) RETURNS TABLE (
    layer integer, size bigint, length bigint, has_pending boolean, holders bigint[],
    ids text[], all_traits bytea, all_terms bytea[], cosines float8[]
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_filtered boolean := wanted_type <> 0 OR skipped <> '{}';
    who text;
    agent text;
    among bigint[];
    matches bigint[];
    timely bigint[];
    best bigint[];
    seeds bigint[];
    chosen bigint[];
BEGIN
    FOR n IN 1 .. cardinality(users) LOOP
        layer := n;
        who := users[n];
        agent := agents[n];
        SELECT entries, total_length INTO size, length FROM search_scopes
        WHERE user_id = who AND agent_id = agent AND entries > 0;
        CONTINUE WHEN NOT FOUND;
        has_pending := EXISTS(SELECT FROM search_entries WHERE user_id = who AND agent_id = agent AND vector IS NULL);
        IF listed IS NOT NULL THEN
            among := ARRAY(
                SELECT serial FROM search_entries
                WHERE user_id = who AND agent_id = agent AND search_passes(task_type, likeness, wanted_type, skipped)
                    AND id = ANY(ARRAY(SELECT jsonb_array_elements_text(listed -> (n - 1))))
            );
        END IF;
        holders := ARRAY(
            SELECT (
                SELECT coalesce(sum(cardinality(postings)), 0) FROM search_postings
                WHERE user_id = who AND agent_id = agent AND term = word
            ) FROM unnest(words) AS word
        );
        matches := search_matches(
            who, agent, size, greatest(length::float8 / size, 1), words, holders, k1, b, among,
            CASE WHEN NOT is_filtered AND starts = '{}' THEN pool END
        );
        chosen := matches[:pool];
        IF is_filtered THEN
            chosen := ARRAY(
                SELECT match FROM unnest(matches) AS match WHERE (
                    SELECT search_passes(task_type, likeness, wanted_type, skipped) FROM search_entries
                    WHERE user_id = who AND agent_id = agent AND serial = match
                ) LIMIT pool
            );
        END IF;
        seeds := chosen[:pool / 4];
        IF probe IS NOT NULL THEN
            -- Listed entries are scanned exactly: a walk of the graph would meet too few of them.
            best := search_nearest(
                who, agent, among, CASE WHEN among IS NULL THEN size ELSE 0 END, probe, pool, wanted_type, skipped,
                exact_up_to
            );
            chosen := chosen || best;
            seeds := seeds || best[:pool / 4];
        END IF;
        IF starts <> '{}' THEN
            timely := search_timely(who, agent, starts, ends, wanted_type, skipped);
            -- IS TRUE makes it a look-up in a hash table, which unlike a join keeps the order.
            IF among IS NOT NULL THEN
                timely := ARRAY(SELECT one FROM unnest(timely) AS one WHERE (one IN (SELECT unnest(among))) IS TRUE);
            END IF;
            best := ARRAY(
                SELECT match FROM unnest(matches) AS match WHERE (match IN (SELECT unnest(timely))) IS TRUE LIMIT pool
            );
            chosen := chosen || best || timely[:pool / 4];
            seeds := seeds || best[:pool / 4];
            IF probe IS NOT NULL THEN
                best := search_nearest(
                    who, agent, timely, cardinality(timely), probe, pool, wanted_type, skipped, exact_up_to
                );
                chosen := chosen || best;
                seeds := seeds || best[:pool / 4];
            END IF;
        END IF;
        chosen := chosen || ARRAY(
            SELECT near.serial FROM (
                SELECT place FROM search_entries
                WHERE user_id = who AND agent_id = agent AND serial = ANY(seeds) OFFSET 0
            ) AS seed, LATERAL (
                SELECT serial FROM search_entries
                WHERE user_id = who AND agent_id = agent AND place <> 0
                    AND place BETWEEN seed.place - reach AND seed.place + reach
                    AND search_passes(task_type, likeness, wanted_type, skipped)
                OFFSET 0
            ) AS near
            WHERE seed.place <> 0 AND (among IS NULL OR near.serial = ANY(among))
        );
        SELECT coalesce(array_agg(id), '{}'), coalesce(string_agg(traits, ''), ''), coalesce(array_agg(terms), '{}'),
            coalesce(array_agg(cosine), '{}')
        INTO ids, all_traits, all_terms, cosines
        FROM (
            SELECT id, traits, terms,
                CASE WHEN vector_dims(vector) = vector_dims(probe) THEN -(vector <#> probe) ELSE 'NaN' END AS cosine
            FROM search_entries WHERE user_id = who AND agent_id = agent AND serial = ANY(chosen) ORDER BY serial
        ) AS candidates;
        RETURN NEXT;
    END LOOP;
END
$$;
