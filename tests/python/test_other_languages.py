"""The SDKs of Java, Ruby and JavaScript that know nothing of AWS_ENDPOINT_URL. Each runs under `exec`, offline."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from offline import offline

#: It serves one page over TLS, with a certificate that it has made, while it runs the rest of its arguments.
OWN_SERVER = """
import http.server, ssl, subprocess, sys, threading
server = http.server.HTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("own.pem", "own.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"""
JAVA_JOB = """
import com.amazonaws.auth.profile.ProfileCredentialsProvider;
import com.amazonaws.services.elasticmapreduce.AmazonElasticMapReduceClientBuilder;

public class Job {
    public static void main(String[] arguments) throws Exception {
        var keys = new ProfileCredentialsProvider("prod");
        System.out.println(AmazonElasticMapReduceClientBuilder.standard().withCredentials(keys).build().listClusters());
        new java.net.URL("https://localhost:8443/").openStream().close();
    }
}
"""


@pytest.fixture
def own_authority(tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout own.key -out own.pem"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def beside_own_server(folder, variables, *program):
    command = [sys.executable, "-c", OWN_SERVER, "emr-sim", "exec", "--profile=prod", "--", *program]
    return offline(*command, cwd=folder, env={**os.environ, **variables})


@pytest.mark.parametrize("kind", ["JKS", "PKCS12"])
def test_version_1_of_the_java_sdk_is_served_and_the_users_trust_store_still_counts(own_authority, kind):
    store = ["-keystore", "own store", "-storetype", kind, "-storepass", "not-the-usual"]
    keytool = ["keytool", "-importcert", "-noprompt", "-file", "own.pem", *store]
    subprocess.run(keytool, cwd=own_authority, check=True, capture_output=True)
    options = '-Djavax.net.ssl.trustStore="own store" -Djavax.net.ssl.trustStorePassword=not-the-usual'
    options += " -Dhttp.nonProxyHosts=*.amazonaws.com"
    (own_authority / "Job.java").write_text(JAVA_JOB)
    [sdk] = Path(os.environ["PIPELINE_TOOLS"]).glob("pipelines/**/aws-java-sdk-bundle-1.*.jar")

    status, output = beside_own_server(own_authority, {"JAVA_TOOL_OPTIONS": options}, "java", "-cp", sdk, "Job.java")
    assert status == 0 and "Clusters: []" in output and "1 call" in output, output


def test_ruby_is_served_and_the_users_authority_still_counts(own_authority):
    """Debian packages the SDK's core, which has STS, but not its gem for EMR. So the call to EMR is made by hand."""
    job = """
        require "aws-sdk-core"
        puts Aws::STS::Client.new(profile: "prod").get_caller_identity.arn
        url = URI("https://elasticmapreduce.us-east-1.amazonaws.com/")
        puts Net::HTTP.post(url, "{}", "X-Amz-Target" => "ElasticMapReduce.ListClusters").body
        Net::HTTP.get(URI("https://localhost:8443/"))
    """
    status, output = beside_own_server(own_authority, {"SSL_CERT_FILE": "own.pem"}, "ruby", "-e", job)
    assert status == 0 and "user/emr-sim" in output and '{"Clusters":[]}' in output, output


def test_version_2_of_the_javascript_sdk_is_served_and_so_are_the_urls_that_it_signs():
    job = """
        const [EMR, S3] = ["emr", "s3"].map((name) => require(`aws-sdk/clients/${name}`));
        (async () => {
            console.log(await new EMR({ region: "eu-west-1" }).listClusters().promise());
            const object = { Bucket: "data", Key: "a" };
            await new S3().createBucket({ Bucket: "data" }).promise();
            await new S3().putObject({ ...object, Body: "from S3" }).promise();
            console.log(await (await fetch(new S3().getSignedUrl("getObject", object))).text());
        })();
    """
    status, output = offline("emr-sim", "exec", "--companion=moto", "--", "node", "-e", job)
    assert status == 0 and "Clusters: []" in output and "from S3" in output, output


def test_it_is_served_under_jest_which_loads_modules_itself(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "job.test.js").write_text("""
        const EMR = require("aws-sdk/clients/emr");
        test("the call arrives", async () => expect(await new EMR().listClusters().promise()).toEqual({ Clusters: [] }));
    """)
    status, output = offline("emr-sim", "exec", "--", "jest", cwd=tmp_path)
    assert status == 0 and "1 call" in output, output
