const lines = (text) => text.trim().split(/\n\s*/);

/** Every query below that passes is valid against these tables. */
export const TABLES = `
  create table customers (id integer primary key, name text, email text, country varchar(2));
  create table orders (id integer primary key, customer_id integer, total numeric, status text, created_at timestamp, meta json);
  create table secrets (token text);
  insert into customers values (1, 'Ann', 'ann@example.com', 'DE');
  insert into orders values (1, 1, 20, 'paid', '2026-01-02 03:04:05', '{"tags": ["a"], "n": 1}');
  insert into secrets values ('hidden')`;

const READS = lines(`
  select 1
  SELECT * FROM orders;
  select count(*), count(distinct customer_id), round(avg(total), 2) from orders where status in ('paid', 'sent')
  select c.name, sum(o.total) spent from customers c left join orders o on o.customer_id = c.id group by c.name having sum(o.total) > 10 order by 2 desc limit 10 offset 5
  select id, rank() over (partition by customer_id order by total desc), sum(total) over (order by id rows between 2 preceding and current row) from orders
  select lag(total) over w, row_number() over w from orders window w as (order by created_at)
  with paid as (select * from orders where status = 'paid'), best as (select max(total) top from paid) select * from paid, best
  with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select * from n
  select id from orders union select id from customers except select 3 intersect select 4
  select * from customers c where exists (select 1 from orders where customer_id = c.id) and id not in (select 7)
  select case when total > 100 then 'big' else 'small' end, coalesce(nullif(status, ''), 'new') from orders
  select cast(total as decimal(10, 2)), -total * 1.5e2 % 3 from orders where total between 1 and 2 or status is not null
  select upper(trim(name)), substr(email, 1, 3), replace(name, 'a', 'b') from customers where email like '%@example.com'
  select * from orders join customers using (id) cross join (select 1 as one) x
  select 'drop table orders; --', 'it''s', 'for update', '退款' as updated_at
  select /* delete from orders; */ 1 -- ; drop table orders
  select current_date, current_timestamp
  explain select * from orders`);

const NOT_READS = lines(`
  insert into orders (id) values (2)
  insert into secrets select name from customers
  update orders set total = 0
  delete from orders
  drop table orders
  create table copied as select * from orders
  create view everything as select * from orders
  alter table orders add note text
  with doomed as (select 1 as id) delete from orders where id in (select id from doomed)
  explain delete from orders
  begin
  commit
  analyze orders
  select 1; delete from orders
  select 1; select 2
  select ';' /* ; */; drop table orders
  select home_made(id) from orders
  select 1 from orders order by (select max(home_made(id)) from orders)
  select sum(total) over (partition by home_made(id)) from orders
  with a as (select home_made(1)) select 1
  select 1 union select home_made(1)
  select * from orders join customers on home_made(1) = 1
  select * from home_made(1)
  select * into copied from orders
  select * from orders for update
  select * from (select * from orders for update) o
  select 'unclosed
  select from where
  -- only a comment
  ;`);

export const DIALECTS = {
  postgres: {
    reads: [
      ...READS,
      ...lines(String.raw`
        select date_trunc('month', created_at)::date, extract(year from created_at), to_char(now() - interval '7 days', 'YYYY') from orders
        select count(*) filter (where status = 'paid'), percentile_cont(0.5) within group (order by total) from orders
        select distinct on (customer_id) * from orders order by customer_id, created_at desc nulls last fetch first 5 rows only
        select status, grouping(status), string_agg(id::text, ',' order by id), array_agg(id) from orders group by rollup (status)
        select meta->>'n', meta::jsonb @> '{"n": 1}', tag.value from orders, json_array_elements_text(meta->'tags') tag
        select d.day, count(o.id) from generate_series('2026-01-01'::date, '2026-01-07', '1 day') d(day) left join orders o on o.created_at::date = d.day group by 1
        select * from customers c, lateral (select * from orders where customer_id = c.id limit 1) o where c.name ilike 'a%' and c.id = any(array[1, 2])
        select created_at at time zone 'UTC', greatest(1, 2), substring(status from 1 for 2), trim(both ' ' from status), position('a' in status) from public.orders
        select $$; drop table orders$$, E'it\'s', name ~ '^\w+$', name similar to 'A%', name like 'a\_%' escape '\' from customers
        select column_name from information_schema.columns where table_name = 'orders'
        select (array_agg(id order by total))[1], pg_catalog.lower('A'), current_user from orders tablesample system (50)
        values (1, 'a'), (2, 'b')
        table orders
        explain (analyze, format json) select * from orders`),
    ],
    others: [
      ...NOT_READS,
      ...lines(String.raw`
        with gone as (delete from orders returning *) select * from gone
        with a as (with b as (update orders set total = 0 returning id) select * from b) select 1
        explain analyze update orders set total = 0
        explain analyze create table copied as select 1
        select 1 into copied union select 2
        select * from orders for key share skip locked
        select nextval('ids')
        select set_config('search_path', 'other', false)
        select pg_sleep(1)
        select pg_advisory_lock(1)
        select pg_read_file('notes.txt')
        select lo_create(0)
        select query_to_xml('delete from orders', true, true, '')
        select public.lower('A')
        select "LOWER"('A')
        select (1).pg_sleep
        select n.pg_sleep from generate_series(1, 1) n
        select '\'; delete from orders; --'
        select 'a\', ', pg_sleep(1) --'
        copy orders to stdout
        do $$ begin delete from orders; end $$
        call tidy()
        set role admin
        lock table orders
        truncate orders
        notify channel
        prepare p as select 1
        declare c cursor with hold for select 1`),
    ],
  },
  mysql: {
    reads: [
      ...READS,
      ...lines(String.raw`
        select date_format(created_at, '%Y-%m'), year(created_at), datediff(now(), created_at), date_sub(curdate(), interval 7 day) from orders
        select timestampdiff(month, created_at, now()), extract(year_month from created_at), created_at + interval '1:30' hour_minute from orders
        select status, group_concat(distinct id order by id desc separator ', ') from orders group by status with rollup
        select if(total > 1, 'a', "b"), ifnull(status, ''), total div 2, total mod 2, total <=> null, !total from orders limit 5, 10
        select meta->>'$.n', json_extract(meta, '$.tags[0]'), 'a' member of (meta->'$.tags') from orders
        select t.* from orders, json_table(meta, '$.tags[*]' columns (tag text path '$')) t
        select convert(total, signed), cast(total as unsigned), convert(status using utf8mb4), cast(id as char) from orders
        select sql_no_cache * from orders force index (primary) straight_join customers on 1 # ; delete from orders
        select name from customers where name regexp '^A' and name not like 'a\_%' and name = 'O\'Brien' collate utf8mb4_bin
        select substring_index(email, '@', -1), left(name, 1), trim(leading 'A' from name), x'41', 0x41, _utf8mb4'a' as 名 from customers
        select * from customers where binary name = 'Ann' xor country rlike 'D'
        select table_name from information_schema.tables where table_schema = database()
        select sample.id top, 1 view from orders sample, customers start
        select 1 from dual`),
      'select `o`.`id` as `into` from `orders` `o`',
    ],
    others: [
      ...NOT_READS,
      ...lines(String.raw`
        replace into orders (id) values (1)
        select * from orders into outfile 'orders.csv'
        select 1 into @one
        select @n := 1
        select * from orders lock in share mode
        select * from orders for share
        select sleep(1)
        select benchmark(10, 1)
        select get_lock('a', 1)
        select load_file('notes.txt')
        select last_insert_id(1)
        select shop.lower('A')
        select 1 /*!, sleep(1) */
        select 1 /*M!, sleep(1) */
        select /*+ set_var(sql_mode = '') */ 1
        select 1--sleep(1)
        select 1 /* /* */, sleep(1) -- */
        select 'a\', sleep(1) -- '
        select 1e1into outfile 'a'
        explain analyze delete from orders
        set global read_only = 0
        call tidy()
        do sleep(1)
        handler orders open
        lock tables orders write`),
      'select `lower`(1)',
    ],
  },
  sqlite: {
    reads: [
      ...READS,
      ...lines(`
        select strftime('%Y-%m', created_at), date('now', '-7 days'), julianday('now') - julianday(created_at) from orders
        select group_concat(id, ','), total(total), count(*) filter (where status = 'paid'), iif(1, 2, 3) from orders
        select meta ->> '$.n', tag.value from orders, json_each(meta, '$.tags') tag
        select [id], "total", printf('%.2f', total) || x'41' from main.orders where status glob 'p*' collate nocase limit 1, 2
        select name, sql from sqlite_master where type = 'table'
        select * from pragma_table_info('orders')
        values (1), (2)
        explain query plan select * from orders`),
    ],
    others: [
      ...NOT_READS,
      ...lines(`
        replace into orders (id) values (1)
        delete from orders returning *
        attach ':memory:' as other
        pragma user_version = 1
        vacuum
        reindex
        select load_extension('other')
        select writefile('notes.txt', 'a')
        select "readfile"('notes.txt')
        select * from pragma_optimize
        select 1 where 1 in pragma_optimize
        select * from fsdir('.')`),
    ],
  },
};
