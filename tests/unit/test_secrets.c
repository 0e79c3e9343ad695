#include "base/secrets.h"
#include "unit.h"

/* Words are separated by tabs. The secret is what stands between « and ». */
static void assert_redacts(const char *marked)
{
    struct buffer given = {0}, expected = {0}, result = {0};
    struct pool strings = {0};
    for (const char *at = marked, *open; *at;) {
        open = strstr(at, "«") ? strstr(at, "«") : at + strlen(at);
        buffer_add(&given, at, (size_t)(open - at));
        buffer_add(&expected, at, (size_t)(open - at));
        if (!*open)
            break;
        open += strlen("«");
        buffer_add(&given, open, (size_t)(strstr(open, "»") - open));
        buffer_add_text(&expected, REDACTED);
        at = strstr(open, "»") + strlen("»");
    }
    const char *words[16];
    size_t count = 0;
    for (char *rest = given.data; rest;)
        words[count++] = strsep(&rest, "\t");
    for (int pass = 0; pass < 2; pass++) {
        secrets_redact(words, count, &strings);
        buffer_truncate(&result, 0);
        for (size_t i = 0; i < count; i++)
            buffer_printf(&result, "%s%s", i ? "\t" : "", words[i]);
        assert_string_equal(result.data, expected.data);
    }
    buffer_free(&given);
    buffer_free(&expected);
    buffer_free(&result);
    pool_free(&strings);
}

TEST(options_and_variables_lose_their_secrets)
{
    static const char *const lines[] = {
        "app\t--password=«two words; or more»\t--steps=3",
        "app\t--token\t«-abc»\t--verbose",
        "app\t--api-key\t«x»\t--hf_token\t«y»\t--clientSecret=«z»\t-passwd\t«w»",
        "env\tKEY=«x»\tPGPASSWORD=«x»\tMYSQL_PWD=«x»\tDB_PASS=«x»\tAWS_SECRET_ACCESS_KEY=«a/b+c»",
        "mpirun\t-x\tHF_TOKEN=«x»\t-genv\tWANDB_API_KEY\t«x»\t-n\t2",
        "srun\t--export=ALL,GITHUB_TOKEN=«x»\tapp",
        "srun\t--export=HF_TOKEN=«x,y»,OMP_NUM_THREADS=4\tHF_TOKEN_READ=«x»\tAPI_KEY_PROD=«x»",
        "app\t--pwd\t«x»\tUID=me;PWD=«x»\t--use-auth-token\t«x»\tme:«x»@tcp(host)/db",
        "curl\t--proxy-user\tme:«x»\t--header=authorization: Token «x»",
        "mysql\t-p«x»\twandb\tlogin\t«x»\tset\taws_secret_access_key\t«x»\t-storepass\t«x»",
        "curl\t-ume:«x»\t-su\tme:«x»\t-U\tme%«x»\thttps://«x»@host/\tjdbc:oracle:thin:me/«x»@host",
        "python\t-c\ttoken = \"«x»\"; environ['HF_TOKEN2']='«x»'; api_key: str = \"«x»\"; n = 1",
        "java\t-Djavax.net.ssl.keyStorePassword=«x»\tdb.password=«y»",
        "env\tUNUSUAL=«4fJ9aK2mQ8zX1cV7bN3hL6pR»\tapp",
        "app\t«hf_AbCdEfGhIjKlMnOpQrStUvWxYz»\t--login=«ghp_0123456789abcdefghijABCDEFGHIJ»",
        "sshpass\t-p\t«x»\tcurl\t-u\tme:«x»\t-H\tAuthorization: Bearer «x.y»",
        "app\t--config\t{\"user\": \"me\", \"password\": \"«x y»\", \"n\": 1}",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_redacts(lines[i]);
}

TEST(urls_lose_their_passwords_and_signatures)
{
    assert_redacts("app\tpostgres://me:«p@ss/word»@db:5432/x\t--cache=redis://:«x»@host");
    assert_redacts("git\tclone\thttps://«0123456789abcdef0123456789»@example.org/x.git");
    assert_redacts(
        "app\thttps://example.org/data?user=me&access_token=«x»&X-Amz-Signature=«y»&n=1");
}

TEST(a_script_loses_only_its_secrets)
{
    assert_redacts("sh\t-c\tTOKEN=«x» ./app --password '«a b»' --secret=\"«c»\"; echo done");
    assert_redacts("bash\t-lc\texport API_KEY=«x»; curl -u me:«y» -H 'X-Api-Key: «z»' host | cat");
    assert_redacts(
        "sh\t-c\tsshpass -p «x» mpiexec -genv HF_TOKEN «y» app --password \\\n  «z» -n 2");
}

TEST(what_is_no_secret_stays)
{
    static const char *const lines[] = {
        "env\tOMP_NUM_THREADS=4\tPWD=/tmp\tTOKENIZERS_PARALLELISM=false\tMODE=fast\tapp",
        "app\t--max-tokens\t512\t--tokenizer\tgpt2\t--passes=3\t--keys\t1000\t--key-size=128",
        "app\t--password-file\t/etc/x\t--no-password\tinput\t--token\t--verbose\tmonkey=1",
        "app\thttp://host:8080/a@b\tssh://git@host/x\ts3://bucket/key\tpassword\tfile",
        "env\tDIR=/scratch/0123456789abcdef0123456789/x\tMODEL=Llama-3-70B-Instruct-FP8\thf_home",
        "app\t-u\thttp://host/x\t--user\t1000:1000\t--two-pass\tin.dat\t--sig\t0.5\t-pass\t1",
        "app\t--pwd\t/work\tDATASET=ImageNet21kResized224\timage:1.0@sha256:ab\t--token-limit=512",
        "app\t\t=\t://\t-u\t--user\t'\ttoken=\ttoken:\t\\",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_redacts(lines[i]);
}

RUN_TESTS(cmocka_unit_test(options_and_variables_lose_their_secrets),
          cmocka_unit_test(urls_lose_their_passwords_and_signatures),
          cmocka_unit_test(a_script_loses_only_its_secrets),
          cmocka_unit_test(what_is_no_secret_stays))
