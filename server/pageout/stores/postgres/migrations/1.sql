-- The user's own data has the tenant ''. Text that may hold NUL or half a surrogate pair is kept as JSON or as bytes.

create table pageout.tenants (
    name text collate "C" primary key,
    requests_per_minute bigint,
    quota_bytes bigint,
    last_session_id integer not null default 0
);

create table pageout.tokens (
    hash text collate "C" primary key,
    position bigint generated always as identity,
    tenant text collate "C" not null,
    confined boolean not null,
    label text not null,
    created bigint not null,
    -- The row stays, so that copying a store again cannot bring the token back.
    revoked boolean not null default false
);

-- Unlogged, so that counting a request waits for no disk.
create unlogged table pageout.requests (
    tenant text collate "C" primary key,
    minute bigint not null,
    count bigint not null
);

-- A session gets a new key and a new id when its records are replaced. The id is counted within its tenant.
create sequence pageout.session_keys;
create table pageout.sessions (
    key bigint primary key,
    tenant text collate "C" not null,
    stem text collate "C" not null,
    id integer not null,
    about text not null,
    head integer not null default 0,
    last integer not null default 0,
    expired integer not null default 0,
    searchable integer not null default 0,
    size bigint not null default 0,
    updated double precision not null default 0,
    records integer not null default 0,
    stamp bigint not null default 0,
    unique (tenant, stem)
) with (fillfactor = 70);

-- `summary` is a record without an entry's content. `stamp` is a random number of the write that added it.
create table pageout.records (
    session bigint not null,
    position integer not null,
    stamp bigint not null,
    entry integer,
    checkpoint integer,
    stand_in text collate "C",
    blobs text[],
    summary text not null,
    line text not null,
    primary key (session, position)
);
create index on pageout.records (session, entry) where entry is not null;
create index on pageout.records (stand_in) where stand_in is not null;
create index records_with_blobs on pageout.records (session) where blobs is not null;

create table pageout.checkpoint_texts (
    tenant text collate "C" not null,
    stem text collate "C" not null,
    number integer not null,
    content bytea not null,
    size bigint generated always as (length(content)) stored,
    primary key (tenant, stem, number)
);

create table pageout.blobs (
    tenant text collate "C" not null,
    name text collate "C" not null,
    content bytea not null,
    size bigint generated always as (length(content)) stored,
    condemned boolean not null default false,
    primary key (tenant, name)
);

-- `name` is the stem of the session, or the hash of a call.
create table pageout.small_values (
    tenant text collate "C" not null,
    kind text collate "C" not null,
    name text collate "C" not null,
    stem text collate "C" not null,
    content bytea not null,
    size bigint generated always as (length(content)) stored,
    written timestamptz not null default now(),
    primary key (tenant, kind, name)
);

create table pageout.reads (
    tenant text collate "C" not null,
    stem text collate "C" not null,
    at double precision not null,
    primary key (tenant, stem)
);

-- Pins and forgotten texts.
create table pageout.list_items (
    tenant text collate "C" not null,
    list text collate "C" not null,
    position bigint generated always as identity,
    item text not null,
    primary key (tenant, list, position)
);

-- The tenants whose erasure has begun and not ended.
create table pageout.erasures (tenant text collate "C" primary key);

create table pageout.ledgers (
    session bigint not null,
    through integer not null,
    written timestamptz not null default clock_timestamp(),
    content bytea not null,
    primary key (session, through)
);

-- Each term starts with a hash of its tenant, so a search reads no other tenant's part of the index.
-- Every search also reads the list of pending terms, which is therefore short.
create table pageout.chunks (
    session bigint not null,
    tenant text collate "C" not null,
    id bigint not null,
    tool text not null,
    terms tsvector not null
);
create index on pageout.chunks (session);
create index chunks_by_term on pageout.chunks using gin (terms) with (gin_pending_list_limit = 256);

create table pageout.changes (
    session bigint not null,
    file text collate "C" not null,
    entry integer not null,
    path text not null,
    primary key (session, file, entry)
);

-- A tenant's bytes are the sum of its rows. A writer takes any row that is free, so none waits for another.
create table pageout.usage (
    tenant text collate "C" not null,
    slot bigint generated always as identity,
    bytes bigint not null,
    primary key (tenant, slot)
) with (fillfactor = 50);

create function pageout.count_bytes() returns trigger language plpgsql as $$
declare
    owner text := coalesce(new.tenant, old.tenant);
    growth bigint := coalesce(new.size, 0) - coalesce(old.size, 0);
begin
    if growth <> 0 then
        update pageout.usage set bytes = bytes + growth
        where tenant = owner
            and slot = (select slot from pageout.usage where tenant = owner limit 1 for update skip locked);
        if not found then
            insert into pageout.usage (tenant, bytes) values (owner, growth);
        end if;
    end if;
    return null;
end $$;

create trigger count_bytes after insert or update or delete on pageout.sessions
    for each row execute function pageout.count_bytes();
create trigger count_bytes after insert or update or delete on pageout.checkpoint_texts
    for each row execute function pageout.count_bytes();
create trigger count_bytes after insert or update or delete on pageout.blobs
    for each row execute function pageout.count_bytes();
create trigger count_bytes after insert or update or delete on pageout.small_values
    for each row execute function pageout.count_bytes();

-- The planner's statistics would keep samples of the text, also after `forget`.
alter table pageout.sessions alter about set statistics 0;
alter table pageout.records alter summary set statistics 0, alter line set statistics 0;
alter table pageout.checkpoint_texts alter content set statistics 0;
alter table pageout.blobs alter content set statistics 0;
alter table pageout.small_values alter content set statistics 0;
alter table pageout.list_items alter item set statistics 0;
alter table pageout.ledgers alter content set statistics 0;
alter table pageout.chunks alter terms set statistics 0, alter tool set statistics 0;
alter table pageout.changes alter file set statistics 0, alter path set statistics 0;

-- These are compressed already, or nearly random.
alter table pageout.ledgers alter content set storage external;
alter table pageout.blobs alter content set storage external;
alter table pageout.small_values alter content set storage external;

do $$ begin
    alter table pageout.records alter line set compression lz4, alter summary set compression lz4;
    alter table pageout.checkpoint_texts alter content set compression lz4;
    alter table pageout.chunks alter terms set compression lz4;
exception when feature_not_supported then
    -- A server that was built without lz4 keeps its slower default.
end $$;

create function pageout.next_session_id(owner text) returns integer language sql as $$
    insert into pageout.tenants (name, last_session_id) values (owner, 1)
    on conflict (name) do update set last_session_id = tenants.last_session_id + 1
    returning last_session_id
$$;

-- All that a turn reads, in one round trip, after taking the writers' lock if one is given.
-- A caller that has the first `known` records' summaries gets the rest, if its last one has the right stamp.
create function pageout.open_session(
    owner text, wanted text, known integer, known_stamp bigint, tenant_lock integer, session_lock integer
) returns json language plpgsql as $$
begin
    if session_lock is not null then
        perform pg_advisory_lock(tenant_lock, session_lock);
    end if;
    return (
        select json_build_object(
            'session', to_json(s),
            'summaries', case
                when s.stamp = known_stamp then ''
                when exists (
                    select from pageout.records where session = s.key and position = known and stamp = known_stamp
                ) then (
                    select string_agg(summary, ',' order by position)
                    from pageout.records where session = s.key and position > known
                )
            end,
            'highest_text', (
                select coalesce(max(number), 0) from pageout.checkpoint_texts where tenant = owner and stem = wanted
            ),
            'view', (
                select encode(content, 'base64')
                from pageout.small_values where tenant = owner and kind = 'view' and name = wanted
            ),
            'forgotten', array(
                select item from pageout.list_items where tenant = owner and list = 'forgotten' order by position
            )
        )
        from (select) as always left join pageout.sessions as s on s.tenant = owner and s.stem = wanted
    );
end $$;

-- All that a turn writes, in one round trip. The writers' lock, if one is given, is let go at the commit.
create function pageout.write_session(
    owner text, wanted text, after pageout.sessions, added json, text_numbers integer[], texts bytea[],
    tenant_lock integer, session_lock integer
) returns void language plpgsql as $$
begin
    if session_lock is not null then
        perform pg_advisory_xact_lock(tenant_lock, session_lock);
        perform pg_advisory_unlock(tenant_lock, session_lock);
    end if;
    if cardinality(texts) > 0 then
        insert into pageout.checkpoint_texts (tenant, stem, number, content)
        select owner, wanted, * from unnest(text_numbers, texts)
        on conflict (tenant, stem, number) do update set content = excluded.content;
    end if;
    if added is null then
        return;
    end if;
    insert into pageout.records (session, stamp, position, entry, checkpoint, stand_in, blobs, summary, line)
    select after.key, after.stamp, position, entry, checkpoint, stand_in, blobs, summary, line
    from json_populate_recordset(null::pageout.records, added);
    insert into pageout.sessions (key, tenant, stem, id, about, head, last, expired, size, updated, records, stamp)
    values (
        after.key, owner, wanted, after.id, after.about, after.head, after.last, after.expired, after.size,
        coalesce(after.updated, extract(epoch from clock_timestamp())), after.records, after.stamp
    )
    on conflict (tenant, stem) do update set
        about = excluded.about, head = excluded.head, last = excluded.last, expired = excluded.expired,
        size = excluded.size, updated = excluded.updated, records = excluded.records, stamp = excluded.stamp;
end $$;

-- Give a session a new key and id, and drop all that was derived under the old ones. Its records stay behind.
create function pageout.restart_session(old_key bigint, new_key bigint, new_id integer)
returns void language plpgsql as $$
begin
    -- First, because it waits for those who are adding a ledger or chunks, and turns later ones away.
    update pageout.sessions set key = new_key, id = new_id, searchable = 0 where key = old_key;
    delete from pageout.ledgers where session = old_key;
    delete from pageout.chunks where session = old_key;
    delete from pageout.changes where session = old_key;
end $$;
