drop table if exists product_category, category, variant, product;

create table product (
  id bigint primary key,
  name text not null,
  plot text not null,
  studio text not null,
  rating text,
  minutes integer not null,
  released date not null,
  on_sale boolean not null,
  updated_at timestamptz not null default now()
);

create table variant (
  product_id bigint not null references product on delete cascade,
  format text not null,
  sku text not null,
  price numeric(8, 2) not null,
  stock integer not null,
  updated_at timestamptz not null default now(),
  primary key (product_id, format)
);

create table category (
  id integer primary key,
  name text not null
);

create table product_category (
  product_id bigint references product on delete cascade,
  category_id integer references category,
  primary key (product_id, category_id)
);

create or replace function touch() returns trigger language plpgsql as $$
begin
  new.updated_at = now();
  return new;
end $$;

create trigger touch before update on product for each row execute function touch();
create trigger touch before update on variant for each row execute function touch();
