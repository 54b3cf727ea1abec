/**
 * Built-in functions that compute from their arguments and touch nothing else: no file, lock, sequence, setting or
 * other session, no sleeping, and no SQL in a string. Each engine has its own list, since a name that is not built in
 * there would call whatever someone has defined under it.
 */

function names(text: string): Set<string> {
  return new Set(`${EVERYWHERE} ${text}`.trim().split(/\s+/));
}

const EVERYWHERE = `
  avg count max min sum cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
  row_number abs acos asin atan atan2 ceil ceiling cos degrees exp floor ln log log10 mod pi pow power radians round
  sign sin sqrt tan concat concat_ws format length lower ltrim octet_length replace rtrim substr substring trim upper
  coalesce nullif date time json_array json_object`;

export const POSTGRES_FUNCTIONS = names(`
  any_value array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp every mode percentile_cont
  percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope
  regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg var_pop var_samp variance
  acosd acosh asind asinh atan2d atand atanh cbrt cosd cosh cot cotd div erf erfc factorial gcd lcm min_scale random
  random_normal scale sind sinh tand tanh trim_scale trunc width_bucket num_nonnulls num_nulls
  ascii bit_count bit_length btrim casefold char_length character_length chr convert_from convert_to decode encode
  get_bit get_byte initcap is_normalized left like_escape lpad md5 normalize overlay position quote_ident quote_literal
  quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
  regexp_split_to_table regexp_substr repeat reverse right rpad sha224 sha256 sha384 sha512 similar_to_escape split_part
  starts_with string_to_array string_to_table strpos to_ascii to_bin to_hex to_oct translate unistr
  age clock_timestamp date_add date_bin date_part date_subtract date_trunc extract isfinite justify_days justify_hours
  justify_interval make_date make_interval make_time make_timestamp make_timestamptz now overlaps statement_timestamp
  timeofday timezone to_char to_date to_number to_timestamp transaction_timestamp
  array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sort array_to_json array_to_string array_upper
  cardinality generate_series generate_subscripts trim_array unnest
  json_agg json_array_elements json_array_elements_text json_array_length json_build_array json_build_object json_each
  json_each_text json_extract_path json_extract_path_text json_object_agg json_object_keys json_populate_record
  json_populate_recordset json_strip_nulls json_to_record json_to_recordset json_typeof row_to_json to_json to_jsonb
  jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object
  jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text
  jsonb_insert jsonb_object jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query
  jsonb_path_query_array jsonb_path_query_first jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set
  jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof
  daterange int4range int8range isempty lower_inc lower_inf numrange range_merge tsrange tstzrange upper_inc upper_inf
  phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd websearch_to_tsquery
  bool float4 float8 int2 int4 int8 text timestamptz point host masklen network family enum_first enum_last enum_range
  gen_random_uuid uuidv4 uuidv7 xmlagg xmlexists xpath xpath_exists
  current_database current_schema format_type col_description obj_description pg_column_size pg_database_size
  pg_indexes_size pg_relation_size pg_size_pretty pg_table_size pg_total_relation_size pg_typeof version`);

export const MYSQL_FUNCTIONS = names(`
  any_value bit_and bit_or bit_xor group_concat grouping json_arrayagg json_objectagg std stddev stddev_pop stddev_samp
  var_pop var_samp variance median percentile_cont percentile_disc
  bit_count conv cot crc32 greatest least log2 rand truncate if ifnull isnull interval row
  ascii bin bit_length char char_length character_length elt field find_in_set from_base64 hex insert instr lcase left
  locate lpad md5 mid oct ord position quote regexp_instr regexp_like regexp_replace regexp_substr repeat reverse right
  rpad sha sha1 sha2 soundex space strcmp substring_index to_base64 ucase unhex
  adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date_add date_format date_sub
  datediff day dayname dayofmonth dayofweek dayofyear from_days from_unixtime get_format hour last_day localtime
  localtimestamp makedate maketime microsecond minute month monthname now period_add period_diff quarter sec_to_time
  second str_to_date subdate subtime sysdate time_format time_to_sec timediff timestamp timestampadd timestampdiff
  to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday weekofyear year yearweek
  json_array_append json_array_insert json_contains json_contains_path json_depth json_extract json_insert json_keys
  json_length json_merge_patch json_merge_preserve json_overlaps json_pretty json_query json_quote json_remove
  json_replace json_search json_set json_type json_unquote json_valid json_value
  bin_to_uuid inet6_aton inet6_ntoa inet_aton inet_ntoa uuid uuid_to_bin point st_astext st_contains st_distance
  st_distance_sphere st_geomfromtext st_within st_x st_y charset collation current_user database schema user version`);

export const SQLITE_FUNCTIONS = names(`
  group_concat median percentile percentile_cont percentile_disc string_agg total
  acosh asinh atanh cosh log2 random sinh tanh trunc if ifnull iif likelihood likely unlikely typeof
  char glob hex instr like printf quote soundex unhex unicode unistr
  current_date current_time current_timestamp datetime julianday strftime timediff unixepoch
  json json_array_length json_each json_error_position json_extract json_group_array json_group_object json_insert
  json_patch json_pretty json_quote json_remove json_replace json_set json_tree json_type json_valid
  jsonb jsonb_array jsonb_each jsonb_extract jsonb_group_array jsonb_group_object jsonb_insert jsonb_object jsonb_patch
  jsonb_remove jsonb_replace jsonb_set jsonb_tree generate_series bm25 highlight snippet sqlite_version
  pragma_foreign_key_list pragma_index_info pragma_index_list pragma_table_info pragma_table_list pragma_table_xinfo`);
